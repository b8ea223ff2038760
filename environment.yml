# All that it takes to build paddle_mini without Debian's packages or root. See docs/install.md.
name: paddle_mini
channels: [conda-forge]
dependencies:
  - cxx-compiler
  - cmake
  - cpp-httplib
  - ninja
  - gflags
  - glog
  - libarchive
  - libhwy
  - libparquet
  - libprotobuf
  - libutf8proc
  - onednn=*=omp*
  - onnx
  - openmpi
  - simdjson
  - xxhash
  - zlib
