// A table's columns of numbers, times and vectors, which may have missing values.

#include <array>

#include "data/features/encoder.h"
#include "data/features/encoders/calendar_in_onnx.h"
#include "data/features/encoders/ramps.h"
#include "data/features/encoders/scaling.h"
#include "data/io/times.h"

namespace paddle_mini::numbers_encoder {
namespace {

constexpr std::string_view kAdvice =
    "Use a decimal point and no thousands separators, or leave it empty. If a file has decimal "
    "commas, give "
    "--set=decimal_mark=, and if the column holds categories, train with it in that feed.";

int ValuesOf(const ColumnSchema& type) { return std::max(type.width(), 1); }

NumberColumn Read(const FeedColumns& call, int index) {
  return call.column(index).Numbers(call.type(index), call.type(index).width(), kAdvice);
}

double PartOf(double value, FittedNumber::Part part) {
  if (part == FittedNumber::WHOLE || std::isnan(value)) return value;
  const CalendarTime time = CalendarOf(value);
  return part == FittedNumber::MONTH     ? time.month
         : part == FittedNumber::DAY     ? time.day
         : part == FittedNumber::WEEKDAY ? time.weekday
                                         : time.second / 3600;
}

int WidthOf(const FittedNumber& number) { return number.value_only() ? 1 : 2 + NumRamps(number); }

// A layer with one input for each column, as in a legacy model, takes the values as they are.
bool IsPlain(const FitCall& call) {
  return call.config.bins() == 0 && call.graph.node(call.node).size == call.size();
}

std::string ScalingOf(const FitCall& call) {
  return call.config.has_scaling() ? call.config.scaling() : IsPlain(call) ? "none" : "standard";
}

struct Planned {
  int column;
  int entry;  // Of its vector.
  int place;
  FittedNumber::Part part;
};

// A time gives its trend, and its place in the year, the month, the week and the day.
std::vector<Planned> PlanNumbers(const FitCall& call) {
  std::vector<Planned> plan;
  for (int column = 0, place = 0; column < call.size(); ++column) {
    const bool has_parts = call.type(column).type() == ColumnSchema::TIME && !IsPlain(call);
    for (int entry = 0; entry < ValuesOf(call.type(column)); ++entry, ++place) {
      for (int part = 0; part <= (has_parts ? FittedNumber::Part_MAX : 0); ++part)
        plan.push_back({column, entry, place, static_cast<FittedNumber::Part>(part)});
    }
  }
  return plan;
}

bool TakesLog(const FitCall& call, int column) {
  return call.config.scaling() == "log_standard" &&
         call.type(column).type() == ColumnSchema::NUMBER;
}

void CountIn(const FitCall& call, Tally& tally) {
  const int bins = BinsOf(call);
  const std::vector<Planned> plan = PlanNumbers(call);
  tally.moments.resize(plan.size());
  tally.samples.resize(plan.size());
  // Sums depend on the order of their terms, so threads take whole columns.
  call.ForEachColumn([&](int column) {
    const NumberColumn values = Read(call, column);
    const bool takes_log = TakesLog(call, column);
    auto i = static_cast<size_t>(std::ranges::lower_bound(plan, column, {}, &Planned::column) -
                                 plan.begin());
    for (; i < plan.size() && plan[i].column == column; ++i) {
      const Planned& own = plan[i];
      // With bins, the trend could imitate the calendar features, which fails on later dates.
      const bool has_ramps = bins > 0 && call.type(column).width() == 0 &&
                             values.is_time == (own.part != FittedNumber::WHOLE);
      Moments moments = tally.moments[i];
      ValueSample sample = std::move(tally.samples[i]);
      for (int row = 0; row < values.count; ++row) {
        const double value = PartOf(values(row, own.entry), own.part);
        if (std::isnan(value)) continue;
        if (!FitsFloat(value)) call.column(column).Reject(row, "a finite number", kAdvice);
        const int64_t repeats = call.Repeats(row);
        moments.Add(takes_log ? SignedLog(value) : value, static_cast<double>(repeats));
        if (has_ramps) sample.Add(value, repeats);
      }
      tally.moments[i] = moments;
      tally.samples[i] = std::move(sample);
    }
  });
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const std::vector<Planned> plan = PlanNumbers(call);
  for (size_t i = 0; i < plan.size(); ++i) {
    const Moments& moments = tally.moments[i];
    FittedNumber& number = *fitted.add_numbers();
    number.set_place(plan[i].place);
    number.set_part(plan[i].part);
    number.set_value_only(IsPlain(call));
    number.set_signed_log(TakesLog(call, plan[i].column));
    // Seconds since 1970 are no use to a network as they are.
    const bool is_time = call.type(plan[i].column).type() == ColumnSchema::TIME;
    const Scaling scaling = moments.Fit(is_time ? "standard" : ScalingOf(call), 0);
    number.set_center(scaling.center);
    number.set_scale(scaling.scale);
    const auto unlogged = [&](double x) {
      return number.signed_log() ? std::copysign(std::expm1(std::abs(x)), x) : x;
    };
    number.set_lowest(unlogged(moments.lowest()));
    number.set_highest(unlogged(moments.highest()));
    number.set_had_gaps(moments.count() < static_cast<double>(tally.repeats));
    if (!is_time && !number.signed_log() && ScalingOf(call) != "none") {
      NoteOutlier(moments, Cat(call.table.path, ": the column ", Quote(call.names[plan[i].column])),
                  "leave its cells empty; if not, use the scaling \"log_standard\".", call.notes);
    }
  }
  const size_t bytes = call.config.bins() > 0 ? tally.rows * plan.size() * sizeof(double) : 0;
  RowRanges(call.host, fitted.numbers_size(), bytes)
      .ForEach([&](int /*range*/, int begin, int end) {
        for (int i = begin; i < end; ++i)
          SetKnots(tally.samples[i].CutPoints(call.config.bins()), *fitted.mutable_numbers(i));
      });
  int width = 0;
  for (const FittedNumber& number : fitted.numbers()) width += WidthOf(number);
  fitted.set_width(std::max(width, 1));  // A table may have no numbers.
}

float ScaledValue(const FittedNumber& number, double value) {
  if (!number.rounds())
    return static_cast<float>(((number.signed_log() ? SignedLog(value) : value) - number.center()) *
                              number.scale());
  const auto rounded = static_cast<float>(value);
  return ((number.signed_log() ? SignedLog(rounded) : rounded) -
          static_cast<float>(number.center())) *
         static_cast<float>(number.scale());
}

// If training had no missing values, the indicator's weights are untrained, so a typical value is
// used instead.
void Expand(const FittedFeed& fitted, const double* values, float* out) {
  out[0] = 0;
  for (const FittedNumber& number : fitted.numbers()) {
    const std::span knots(number.knots().data(), number.knots().size());
    double value = PartOf(values[number.place()], number.part());
    if (number.rounds()) value = static_cast<float>(value);
    if (std::isnan(value) && !number.had_gaps() && !knots.empty()) value = knots[knots.size() / 2];
    if (std::isnan(value)) {
      std::fill_n(out, WidthOf(number), 0);
      out[1] = number.had_gaps() ? 1 : 0;
    } else {
      out[0] = ScaledValue(number, value);
      if (!number.value_only()) {
        out[1] = 0;
        PutRamps(number, value, out + 2);
      }
    }
    out += WidthOf(number);
  }
}

// One of the feed's columns in some table.
struct Values {
  NumberColumn numbers;
  int first_number = 0;  // Of the fitted ones.
  int64_t new_gaps = 0;
  int64_t far = 0;
};

void CountSurprises(const EncodeCall& call, int column, int entry, Values& values) {
  constexpr double kLargest = std::numeric_limits<float>::max(), kRounding = 1e-6;
  const FittedNumber& number = call.fitted.numbers(values.first_number + entry);
  const double margin = number.highest() - number.lowest() + kRounding * std::abs(number.highest());
  const double lowest = std::max(number.lowest() - margin, -kLargest);
  const double highest = std::min(number.highest() + margin, kLargest);
  for (int row = 0; row < values.numbers.count; ++row) {
    const double value = values.numbers(row, entry);
    if (value >= lowest && value <= highest) continue;
    if (!std::isnan(value)) {
      if (!FitsFloat(value)) call.column(column).Reject(row, "a finite number", kAdvice);
      ++values.far;
    } else if (number.value_only()) {
      Fail(call.table.At(row), "the column ", Quote(call.names[column]), " is missing, but layer ",
           Quote(call.fitted.layer()),
           " has no input for a missing-value indicator. Fill the cell, or leave the layer's size "
           "out.");
    } else if (!number.had_gaps()) {
      ++values.new_gaps;
    }
  }
}

// Sets some neighbouring columns in their places among the packed values.
void Pack(const EncodeCall& call, int first, std::span<Values> columns, Dataset::Part& part) {
  const size_t bytes = columns.size() * part.rows.count * sizeof(double);
  RowRanges(call.host, static_cast<int>(columns.size()), bytes)
      .ForEach([&](int /*range*/, int begin, int end) {
        for (int i = begin; i < end; ++i) {
          columns[i].numbers = Read(call, first + i);
          for (int entry = 0; entry < ValuesOf(call.type(first + i)); ++entry)
            CountSurprises(call, first + i, entry, columns[i]);
        }
      });
  const int place = call.fitted.numbers(columns[0].first_number).place();
  RowRanges(call.host, part.rows.count, bytes).ForEach([&](int /*range*/, int begin, int end) {
    for (int row = begin; row < end; ++row) {
      double* out = &part.packed[static_cast<size_t>(row) * part.packed_width + place];
      for (const Values& column : columns) {
        for (int entry = 0; entry < std::max(column.numbers.width, 1); ++entry)
          *out++ = column.numbers(row, entry);
      }
    }
  });
  for (const Values& column : columns) {
    call.Surprise(first, column.new_gaps, "cell",
                  " had a missing value where training had none, and got a typical value.");
    call.Surprise(first++, column.far, "value", " lay far outside the range of the training data.");
  }
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const FittedFeed& fitted = call.fitted;
  ReservePacked(call, fitted.numbers().empty() ? 0 : fitted.numbers().rbegin()->place() + 1, part);
  constexpr int kAtOnce = 8;  // They fill a cache line of each row.
  for (int first = 0, number = 0; first < call.size(); first += kAtOnce) {
    std::array<Values, kAtOnce> columns;
    const int count = std::min(kAtOnce, call.size() - first);
    for (int i = 0; i < count; ++i) {
      columns[i].first_number = number;
      number += ValuesOf(call.type(first + i));
      while (number < fitted.numbers_size() && fitted.numbers(number).part() != FittedNumber::WHOLE)
        ++number;
    }
    Phase::Report(first, call.size());
    Pack(call, first, std::span(columns).first(count), part);
  }
  ExpandPacked(
      call, [&fitted](const double* values, float* out) { Expand(fitted, values, out); }, part);
}

// A column for each of the feed's numbers, with the parts of times worked out.
OnnxValue NumbersInOnnx(const FittedFeed& fitted, OnnxValue given) {
  std::vector<OnnxValue> parts = {given};
  OnnxDims columns;
  int width = fitted.numbers().rbegin()->place() + 1, last_time = -1;
  for (const FittedNumber& number : fitted.numbers()) {
    const bool is_part = number.part() != FittedNumber::WHOLE;
    if (is_part && std::exchange(last_time, number.place()) != number.place()) {
      parts.push_back(CalendarInOnnx(given.Columns(number.place(), 1)));
      width += FittedNumber::Part_MAX;
    }
    columns.push_back(is_part ? width - 1 - FittedNumber::Part_MAX + number.part()
                              : number.place());
  }
  if (parts.size() > 1) return SideBySide(parts).PickColumns(columns);
  return fitted.numbers(0).rounds() ? given.Cast(OnnxType::kFloat).Cast(OnnxType::kDouble) : given;
}

// The order of Expand's output, in a row that has all the values, all the flags and all the ramps.
OnnxDims ExpandedOrder(const FittedFeed& fitted) {
  OnnxDims order;
  for (int i = 0, ramp = 2 * fitted.numbers_size(); i < fitted.numbers_size(); ++i) {
    order.push_back(i);
    if (!fitted.numbers(i).value_only()) order.push_back(fitted.numbers_size() + i);
    for (int left = NumRamps(fitted.numbers(i)); left > 0; --left) order.push_back(ramp++);
  }
  return order;
}

// The input has 64 bits, as the table had, because times and narrow bins need them.
OnnxRows ToOnnx(const FittedFeed& fitted, const Schema& /*schema*/, const AddOnnxInput& add_input) {
  if (fitted.numbers().empty())
    return {add_input("", OnnxType::kDouble, 0).Cast(OnnxType::kFloat).RowSums()};
  OnnxValue x = NumbersInOnnx(
      fitted, add_input("", OnnxType::kDouble, fitted.numbers().rbegin()->place() + 1));
  const auto each = [&](OnnxType type, const auto& value_of) {
    std::vector<double> values;
    for (const FittedNumber& number : fitted.numbers())
      values.push_back(std::invoke(value_of, number));
    return x.graph->Constant(type, values, {fitted.numbers_size()});
  };
  x = x.Op("Equal", {x}).Where(x, each(x.type, [](const FittedNumber& number) {
                                 return number.had_gaps() || number.knots().empty()
                                            ? NAN
                                            : number.knots(number.knots_size() / 2);
                               }));
  const OnnxValue present = x.Op("Equal", {x});
  OnnxValue scaled = x;
  if (std::ranges::any_of(fitted.numbers(), &FittedNumber::signed_log))
    scaled = each(OnnxType::kBool, &FittedNumber::signed_log).Where(SignedLog(x), x);
  scaled = (scaled - each(x.type, &FittedNumber::center)) * each(x.type, &FittedNumber::scale);
  const OnnxValue flags = each(OnnxType::kFloat, &FittedNumber::had_gaps);
  std::vector<OnnxValue> parts = {present.Where(scaled.Cast(OnnxType::kFloat), 0),
                                  present.Where(flags.Scalar(0), flags)};
  if (const OnnxValue ramps = RampsInOnnx(fitted, x, present)) parts.push_back(ramps);
  return {SideBySide(parts).PickColumns(ExpandedOrder(fitted))};
}

bool IsSound(const FittedFeed& fitted, const Schema& schema) {
  int64_t width = 0, places = 0, wanted_places = 0;
  bool follows_time = false;
  auto column = fitted.column().begin();
  for (const FittedNumber& number : fitted.numbers()) {
    if (number.part() == FittedNumber::WHOLE && places++ == wanted_places) {
      if (column == fitted.column().end()) return false;
      follows_time = schema[*column].width() == 0;
      wanted_places += ValuesOf(schema[*column++]);
    }
    if (number.place() != places - 1 || (number.part() != FittedNumber::WHOLE && !follows_time) ||
        (number.value_only() && (!number.knots().empty() || number.part() != FittedNumber::WHOLE)))
      return false;
    width += WidthOf(number);
  }
  return fitted.form() == FittedFeed::DENSE && fitted.width() == std::max<int64_t>(width, 1) &&
         places == wanted_places && column == fitted.column().end();
}

void Upgrade(FittedFeed& fitted) {
  if (!ScalesFit(fitted, fitted.column_size())) return;
  for (int col = 0; col < fitted.column_size(); ++col) {
    FittedNumber& number = *fitted.add_numbers();
    number.set_place(col);
    number.set_rounds(true);
    number.set_signed_log(fitted.signed_log());
    number.set_center(CenterOf(fitted, col));
    number.set_scale(ScaleOf(fitted, col));
    number.set_value_only(fitted.knots().empty());
    if (col < fitted.knots_size())
      number.mutable_knots()->Add(fitted.knots(col).value().begin(),
                                  fitted.knots(col).value().end());
  }
  fitted.clear_signed_log();
  fitted.clear_center();
  fitted.clear_scale();
  fitted.clear_knots();
}

const RegisterEncoder kNumbers({.type = "numbers",
                                .reads = EncoderSpec::Reads::kNumbers,
                                .settings = {"scaling", "bins"},
                                .scalings = FeatureScalings(),
                                .takes_the_rest = true,
                                .count = CountIn,
                                .fit = Fit,
                                .encode = Encode,
                                .is_sound = IsSound,
                                .upgrade = Upgrade,
                                .to_onnx = ToOnnx});

}  // namespace
}  // namespace paddle_mini::numbers_encoder
