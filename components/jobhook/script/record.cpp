#include "components/jobhook/script/record.hpp"

#include <nlohmann/json.hpp>

namespace muster::jobhook_script {

std::string record_of(hook::Job job) {
  using Json = nlohmann::ordered_json;
  Json programs = Json::array();
  for (const hook::Command program : job.programs())
    programs.push_back({{"arguments", program.arguments()}, {"directory", program.directory()}});
  Json hosts = Json::array();
  for (std::uint32_t index = 0; const muster_host_facts* host = job.host(index); ++index)
    hosts.push_back({{"host", host->name}, {"local_size", host->local_size}});
  const auto text_or_null = [](const char* text) { return *text != '\0' ? Json(text) : Json(); };
  const Json error{{"place", text_or_null(job->place)}, {"cause", job->cause}, {"remedy", text_or_null(job->remedy)}};
  const Json record{{"job", job->id},
                    {"name", job->name},
                    {"parent", job->parent != 0 ? Json(job->parent) : Json()},
                    {"status", job->status},
                    {"error", *job->cause != '\0' ? error : Json()},
                    {"seconds", job->elapsed},
                    {"size", job->size},
                    {"programs", programs},
                    {"hosts", hosts},
                    {"restart_count", job->restart_count}};
  return record.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace muster::jobhook_script
