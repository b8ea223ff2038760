#include "paddle_mini/base/type_names.h"

#include <algorithm>
#include <cctype>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

struct Translation {
  std::string_view theirs;  // Separated by spaces, and normalised as by Plain.
  std::string_view ours;    // The entry applies only where this is one of the choices.
  std::string_view advice = {};
};

// From PyTorch, Keras, scikit-learn and LightGBM.
constexpr Translation kTranslations[] = {
    {"linear dense fullyconnected innerproduct", "fc"},
    {"dropout", "fc",
     "Dropout is the field drop_rate of a layer such as \"fc\". For dropout alone, give an "
     "\"addto\" layer one input and a drop_rate."},
    {"relu sigmoid tanh softmax activation", "fc",
     "An activation is the field active_type of a layer such as \"fc\". For an activation alone, "
     "give an \"addto\" layer one input and an active_type."},
    {"flatten", "fc", "An \"fc\" layer reads an image as it is, so remove this layer."},
    {"input placeholder", "data"},
    {"embed embeddingbag lookup", "embedding"},
    {"add sum residual", "addto"},
    {"cat concatenate", "concat"},
    {"conv conv2d convolution", "exconv"},
    {"maxpool maxpool2d maxpooling2d avgpool avgpool2d averagepooling2d pooling", "pool"},
    {"batchnorm1d batchnorm2d batchnormalization bn", "batch_norm"},
    {"normalize l2norm l2normalize", "row_l2_norm"},
    {"lstm", "lstmemory"},
    {"gru", "gated_recurrent"},
    {"rnn simplernn", "recurrent"},
    {"mean meanpool globalaveragepooling1d", "average"},
    {"cosine cosinesimilarity", "cos"},
    {"dot dotproduct", "dot_prod"},
    {"argmax", "maxid"},
    {"fm", "factorization_machine"},
    {"mse l2 meansquarederror squarederror regression", "square_error"},
    {"mae l1 meanabsoluteerror absoluteerror", "huber_regression",
     "Use \"huber_regression\" with a small delta, which comes close to the absolute error."},
    {"huber", "huber_regression"},
    {"binarycrossentropy bce bcewithlogits binary log binarylog logistic",
     "soft_binary_class_cross_entropy",
     "Here it is called \"soft_binary_class_cross_entropy\", and takes the output of a sigmoid. "
     "For sets of labels, use \"multi_binary_label_cross_entropy\"."},
    {"crossentropy categoricalcrossentropy sparsecategoricalcrossentropy softmaxcrossentropy nll "
     "multiclass classification",
     "multi-class-cross-entropy",
     "Here it is called \"multi-class-cross-entropy\", and takes the output of a softmax."},
    {"hinge svm", "hinge_loss"},
    {"lambdarank lambdamart", "lambda_cost"},
    {"ranknet pairwise marginranking", "rank-cost"},
    {"listnet", "listwise_softmax"},
    {"bpr", "sampled_bpr"},
    {"infonce", "sampled_softmax"},
    {"hierarchicalsoftmax hs", "hsigmoid"},
    {"negativesampling ns", "nce"},
    {"softplus", "softrelu"},
    {"identity none", "linear"},
    {"exp", "exponential"},
    {"acc", "accuracy"},
    {"rocauc auroc", "auc"},
    {"mse l2 meansquarederror rootmeansquarederror", "rmse"},
    {"l1 meanabsoluteerror", "mae"},
    {"f1score fscore microf1 macrof1", "f1"},
    {"chunk seqeval spanf1", "entity_f1"},
    {"meanaverageprecision", "map"},
    {"averageprecision ap prauc aucpr auprc", "average_precision"},
    {"log crossentropy", "accuracy", "A classifier's log loss is always reported, as \"cost\"."},
    {"sgd", "momentum",
     "Here it is called \"momentum\", which is plain SGD unless you set a momentum."},
    {"svmlight letor", "libsvm"},
    {"tsv", "csv", "The format \"csv\" reads tab-separated files too."},
};

// "MSELoss" and "mse_loss" are both "mse".
std::string Plain(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) plain += static_cast<char>(std::tolower(letter));
  }
  for (const std::string_view suffix : {"loss", "cost", "layer"}) {
    if (plain.ends_with(suffix)) plain.resize(plain.size() - suffix.size());
  }
  return plain;
}

}  // namespace

std::string SuggestType(std::string_view wrong, std::span<const std::string> types) {
  const std::string plain = Plain(wrong);
  for (const auto& [theirs, ours, advice] : kTranslations) {
    if (std::ranges::count(Split(theirs, ' '), plain) == 0 || std::ranges::count(types, ours) == 0)
      continue;
    return advice.empty() ? Cat("Here it is called ", Quote(ours), ".") : std::string(advice);
  }
  const auto same = std::ranges::find(types, plain, Plain);
  return same == types.end() ? Suggest(wrong, types) : Cat("Did you mean ", Quote(*same), "?");
}

}  // namespace paddle_mini
