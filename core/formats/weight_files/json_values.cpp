#include "formats/weight_files/json_values.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"

namespace opscope {
namespace {

class JsonWalk final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonWalk(const std::function<void(const JsonValue&)>& visit) : visit_(visit) {}

  bool null() override { return give({keys_}); }
  bool boolean(bool /*value*/) override { return give({keys_}); }
  bool number_integer(int64_t /*value*/) override { return give({keys_}); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return give({keys_}); }
  bool binary(binary_t& /*value*/) override { return give({keys_}); }
  bool string(std::string& value) override { return give({.keys = keys_, .text = &value}); }

  bool number_unsigned(uint64_t value) override {
    return give({.keys = keys_, .count = value <= INT64_MAX ? std::optional<int64_t>(value) : std::nullopt});
  }

  bool start_object(size_t size) override {
    give({.keys = keys_, .isObject = true});
    keys_.emplace_back();
    return start_array(size);
  }

  bool key(std::string& value) override {
    keys_.back() = value;
    return true;
  }

  bool end_object() override {
    keys_.pop_back();
    return end_array();
  }

  bool start_array(size_t /*size*/) override {
    if (++depth_ > limits::nestingDepth)
      overLimit("its JSON is nested past the limit of {} levels", limits::nestingDepth);
    return true;
  }

  bool end_array() override { return --depth_ >= 0; }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    malformed("its JSON is damaged or cut short, at character {}", position);
  }

 private:
  bool give(const JsonValue& value) {
    visit_(value);
    return true;
  }

  const std::function<void(const JsonValue&)>& visit_;
  std::vector<std::string> keys_;
  int depth_ = 0;
};

}  // namespace

void walkJson(std::string_view json, const std::function<void(const JsonValue&)>& visit) {
  JsonWalk walk(visit);
  nlohmann::json::sax_parse(json, &walk);
}

}  // namespace opscope
