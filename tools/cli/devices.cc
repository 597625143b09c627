// weft devices: what --device can name on this machine.
#include <cstdio>
#include <weft/weft.hpp>

#include "command.h"
#include "json.h"
#include "text.h"

namespace weft::cli {
namespace {

std::string devices_as_text(const std::vector<weft_device_info>& devices) {
  std::string text;
  for (const weft_device_info& device : devices) {
    text += format("%-10s %s\n", device.id, printable(device.name).c_str());
    text += format("%-10s %s, %s; %s\n", "", counted(device.compute_units, "compute unit").c_str(),
                   byte_count(device.memory_bytes).c_str(), printable(device.features).c_str());
  }
  return text;
}

std::string devices_as_json(const std::vector<weft_device_info>& devices) {
  std::vector<Json> list;
  for (const weft_device_info& device : devices) {
    list.push_back(Json::object({
        {"id", device.id},
        {"name", device.name},
        {"compute_units", device.compute_units},
        {"memory_bytes", device.memory_bytes},
        {"features", device.features},
    }));
  }
  return Json(list).text();
}

class DevicesCommand : public Command {
 public:
  const char* name() const override { return "devices"; }

  void declare(Options& options) override {
    options.describe("List the devices and what each can do",
                     "The first column is what --device takes.");
    options.flag("--json", json_, "Print a JSON array");
  }

  void run() override {
    std::fputs((json_ ? devices_as_json(devices()) : devices_as_text(devices())).c_str(), stdout);
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace weft::cli
