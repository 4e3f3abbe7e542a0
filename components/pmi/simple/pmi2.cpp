#include "pmi2.hpp"

#include "spawn.hpp"

namespace muster::simple {
namespace {

/// The reply to one request.
class Response {
 public:
  Response(RankSocket& socket, const SimpleRequest& request)
      : socket_(&socket),
        command_(request.command.substr(0, longest_key)),
        thread_(request.text_or("thrid", "").substr(0, longest_key)) {}

  const std::string& command() const { return command_; }

  void succeed(std::vector<NamedValue> fields = {}) const {
    fields.push_back({"rc", "0"});
    send("-response", std::move(fields));
  }
  /// libpmi2 ignores the code in the response to a spawn. So that failure has another command, which no client takes
  /// for success.
  void fail(const std::string& why) const {
    send(command_ == "spawn" ? "-failed" : "-response", {{"rc", "-1"}, {"errmsg", why}});
  }
  void succeed_if(bool ok, const std::string& otherwise) const {
    if (ok) return succeed();
    fail(otherwise);
  }

 private:
  void send(const char* suffix, std::vector<NamedValue> fields) const {
    if (!thread_.empty()) fields.insert(fields.begin(), {"thrid", thread_});
    socket_->reply(pmi2_message(command_ + suffix, fields));
  }

  RankSocket* socket_;
  std::string command_;
  std::string thread_;
};

Found tell_value(const Response& response) {
  return [response](const Value& value) {
    if (!value || value->size() > longest_value) return response.succeed({{"found", "FALSE"}});
    response.succeed({{"found", "TRUE"}, {"value", *value}});
  };
}

Found tell_port(const Response& response) {
  return [response](const Value& port) {
    if (!port || port->size() > longest_value) return response.fail("the name is not published");
    response.succeed({{"found", "TRUE"}, {"value", *port}, {"port", *port}});  // libpmi2 and MPICH read different keys.
  };
}

PmiServices::Reply<std::monostate> confirm(const Response& response, const char* otherwise) {
  return [response, otherwise](const Result<>& result) { response.succeed_if(result.ok(), otherwise); };
}

void refuse(Server& server, const std::string& what, const Response& response) {
  server.refuse(what, [response] { response.fail("Muster does not serve this"); });
}

std::vector<NamedValue> introduction(const Server& server, Rank rank) {
  std::vector<NamedValue> fields{{"pmi-version", "2"},
                                 {"pmi-subversion", "0"},
                                 {"rank", concat(rank)},
                                 {"size", concat(server.job().size())},
                                 {"appnum", concat(server.job().program_of(rank))},
                                 {"debugged", "FALSE"},
                                 {"pmiverbose", "FALSE"}};
  if (const Value parent = server.parent_name()) fields.push_back({"spawner-jobid", *parent});
  return fields;
}

void get(Server& server, Rank rank, const SimpleRequest& request, const Response& response) {
  const std::string job = request.text_or("jobid", "");
  if (!job.empty() && job != server.job().name()) return refuse(server, "a PMI-2 key of another job", response);
  server.get(rank, request.text("key"), tell_value(response));
}

void get_job_attribute(Server& server, Rank rank, const std::string& key, const Response& response) {
  if (key == "universeSize") return tell_value(response)(concat(server.job().universe_size()));
  server.get(rank, key, tell_value(response));
}

void spawn(Server& server, Rank rank, const SimpleRequest& request, const Response& response) {
  server.spawn(rank, read_pmi2_spawn(request), [&server, response](const Result<JobId>& child) {
    if (!child.ok()) return response.fail("the spawn failed");
    server.services().describe(child.value(), [response, id = child.value()](const auto& job) {
      // A job that has ended already has no name any more, so its number stands in.
      response.succeed({{"jobid", job.ok() ? job.value()->name() : concat(id)}});
    });
  });
}

}  // namespace

void serve_pmi2(Server& server, Rank rank, const SimpleRequest& request, RankSocket& socket) {
  const std::string& command = request.command;
  const Response response(socket, request);
  const auto entry = [&request] { return NamedValue{request.text("key"), request.text("value")}; };
  const char* const no_room = "the key or value is too long, or there are too many";

  if (command == "kvs-get") return get(server, rank, request, response);
  if (command == "kvs-put") return response.succeed_if(server.put(entry()), no_room);
  if (command == "kvs-fence")
    return server.enter_barrier(rank, [response](bool passed) { response.succeed_if(passed, "a rank is gone"); });
  if (command == "fullinit") return response.succeed(introduction(server, rank));
  if (command == "job-getid") return response.succeed({{"jobid", server.job().name()}});
  if (command == "info-getjobattr") return get_job_attribute(server, rank, request.text("key"), response);
  if (command == "info-putnodeattr") return response.succeed_if(server.put_node_attribute(entry()), no_room);
  if (command == "info-getnodeattr") {
    const bool waits = request.text_or("wait", "") == "TRUE";
    return server.get_node_attribute(rank, request.text("key"), waits, tell_value(response));
  }
  if (command == "name-lookup") return server.look_up(request.text("name"), tell_port(response));
  if (command == "name-publish")
    return server.services().publish({request.text("name"), request.text("port")}, confirm(response, "it is taken"));
  if (command == "name-unpublish")
    return server.services().unpublish(request.text("name"), confirm(response, "the name is not published"));
  if (command == "spawn") return spawn(server, rank, request, response);
  if (command == "finalize") {
    server.finalize(rank);
    return response.succeed();
  }
  refuse(server, concat("the PMI-2 command '", response.command(), "'"), response);
}

}  // namespace muster::simple
