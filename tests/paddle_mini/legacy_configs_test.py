"""Legacy's generated configs either build and pass the gradient check, or are refused by name."""

import random
import re
import sys

from program import ROOT, SKIPPED, ProgramTest, layer, main

CONFIGS = ROOT.parent / "shared/legacy/configs"

BUILD = [
    "layer_activations",
    "shared_fc",
    "test_clip_layer",
    "test_dot_prod_layer",
    "test_factorization_machine",
    "test_grumemory_layer",
    "test_hsigmoid",
    "test_l2_distance_layer",
    "test_lstmemory_layer",
    "test_prelu_layer",
    "test_row_l2_norm_layer",
    "test_scale_shift_layer",
    "test_smooth_l1",
    "util_layers",
]

# What the message has to name, by the kind of thing that it says is not supported.
REFUSED = {
    "recurrent groups": {
        "shared_gru": "recurrent_layer_group gru_step",
        "shared_lstm": "recurrent_layer_group lstm_step",
        "test_rnn_group": "recurrent_layer_group",
    },
    "nested sequences": {
        "last_first_seq": "seqlastins trans_type",
        "test_cross_entropy_over_beam": "sub_nested_seq cross_entropy_over_beam",
        "test_expand_layer": "expand trans_type",
        "test_sequence_pooling": "max trans_type",
        "test_sub_nested_seq_select_layer": "sub_nested_seq",
    },
    "detection layers": {
        "test_detection_output_layer": "detection_output",
        "test_multibox_loss_layer": "multibox_loss",
        "test_roi_pool_layer": "roi_pool",
    },
    "3-D layers": {
        "test_BatchNorm3D": "batch_norm",
        "test_conv3d_layer": "conv3d",
        "test_deconv3d_layer": "deconv3d",
        "test_pooling3D_layer": "pool3d",
    },
    "legacy PaddlePaddle's": {
        "img_layers": '"norm"',
        "img_trans_layers": 'exconvt "norm"',
        "projections": '"conv" "convt"',
        "test_bilinear_interp": "bilinear_interp",
        "test_cost_layers": "warp_ctc",
        "test_fc": '"trans" selective_fc',
        "test_kmax_seq_socre_layer": "kmax_seq_score",
        "test_maxout": "maxout blockexpand",
        "test_multiplex_layer": "multiplex",
        "test_ntm_layers": "power sum_to_one_norm conv_shift tensor convex_comb",
        "test_pad": '"pad"',
        "test_print_layer": '"print"',
        "test_resize_layer": '"resize"',
        "test_row_conv": '"row_conv"',
        "test_scale_sub_region_layer": '"scale_sub_region"',
        "test_seq_concat_reshape": "seqconcat seqreshape",
        "test_seq_slice_layer": '"seq_slice"',
        "test_spp_layer": '"spp"',
        "unused_layers": "sampling_id",
    },
}
SLOW_TO_CHECK = "simple_rnn_layers"
MISMATCHED = "test_cost_layers_with_weight"
PYTHON_PROVIDER = "test_split_datasource"


class LegacyConfigsTest(ProgramTest):
    def run_on(self, verb, name, status):
        output = self.run_program(verb, f"--config={CONFIGS / name}.protostr", status=status)
        self.log = self.log.replace(f"{name}.protostr", "")
        return output

    def test_every_file_has_an_expected_outcome(self):
        refused = [name for names in REFUSED.values() for name in names]
        self.assertCountEqual(
            [path.stem for path in CONFIGS.glob("*.protostr")],
            [*BUILD, *refused, SLOW_TO_CHECK, MISMATCHED, PYTHON_PROVIDER],
        )

    def test_those_that_build(self):
        for name in BUILD:
            with self.subTest(name):
                self.run_on("show", name, 0)
                self.assertIn(" ok", self.run_on("checkgrad", name, 0))

    def test_the_slow_one_runs_forward_and_backward(self):
        model = (CONFIGS / f"{SLOW_TO_CHECK}.protostr").read_text()
        for name in re.findall('^output_layer_names: "(.*)"', model, re.MULTILINE):
            model += layer(f"{name} cost", "sum_cost", name)
        draw = random.Random(1).random
        steps = {"value": [draw() for _ in range(5 * 200)], "sequence_starts": [0, 3, 5]}
        _, _, gradients = self.probe(model, {"data": steps})
        for name in ["data", *re.findall('parameter_name: "(.*)"', model)]:
            self.assertTrue(any(gradients[name]) and None not in gradients[name], name)

    def test_those_that_need_what_is_not_supported(self):
        for kind, configs in REFUSED.items():
            for name, words in configs.items():
                with self.subTest(name):
                    self.run_on("show", name, 1)
                    self.assert_logged(kind, "not supported", *words.split())

    def test_widths_that_disagree(self):
        self.run_on("show", MISMATCHED, 1)
        self.assert_logged("square_error", "has width 1, but needs width 10")

    def test_a_python_provider_is_shown_but_never_read(self):
        for verb, status in (("show", 0), ("train", 1)):
            self.run_on(verb, PYTHON_PROVIDER, status)
            self.assert_logged('"py2"', "Python data providers", "not supported")


if __name__ == "__main__":
    if not CONFIGS.is_dir():
        print(f"{CONFIGS} is absent.")
        sys.exit(SKIPPED)
    main()
