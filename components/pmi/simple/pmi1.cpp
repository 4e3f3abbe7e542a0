#include "pmi1.hpp"

#include "spawn.hpp"

namespace muster::simple {
namespace {

constexpr std::size_t most_bytes_to_spawn = std::size_t{16} << 20;

void reply(RankSocket& socket, const std::string& line) { socket.reply(concat("cmd=", line, '\n')); }

std::string outcome(bool ok) { return ok ? " rc=0 msg=success" : " rc=-1 msg=failure"; }

PmiServices::Reply<std::monostate> confirm(RankSocket& socket, const char* command) {
  return [&socket, command](const Result<>& result) { reply(socket, command + outcome(result.ok())); };
}

/// A value that came by another protocol may hold a newline, which would end the reply.
Found tell_value(RankSocket& socket) {
  return [&socket](const Value& value) {
    if (!value || value->find('\n') != std::string::npos)
      return reply(socket, "get_result rc=-1 msg=key_not_found value=unknown");
    reply(socket, concat("get_result", outcome(true), " value=", *value));
  };
}

Found tell_port(RankSocket& socket) {
  return [&socket](const Value& port) {
    if (!port || port->find_first_of(BytesView(" \n\0", 3)) != std::string::npos)
      return reply(socket, "lookup_result" + outcome(false));
    reply(socket, concat("lookup_result", outcome(true), " port=", *port));
  };
}

}  // namespace

void Pmi1::serve(Rank rank, const SimpleRequest& request, RankSocket& socket) {
  const std::string& command = request.command;
  if (command == "get") return server_.get(rank, request.text("key"), tell_value(socket));
  if (command == "put")
    return reply(socket, "put_result" + outcome(server_.put({request.text("key"), request.text("value")})));
  if (command == "barrier_in") return enter_barrier(rank, request, socket);
  if (command == "init") return initialize(rank, request.number("pmi_version"), socket);
  if (command == "spawn") return spawn(rank, request, socket);
  if (command == "lookup_name") return server_.look_up(request.text("service"), tell_port(socket));
  if (command == "unpublish_name")
    return server_.services().unpublish(request.text("service"), confirm(socket, "unpublish_result"));
  if (command == "publish_name") {
    NamedValue entry{request.text("service"), request.text("port")};
    return server_.services().publish(std::move(entry), confirm(socket, "publish_result"));
  }
  if (command == "finalize") {
    server_.finalize(rank);
    return reply(socket, "finalize_ack");
  }
  reply(socket, fact(rank, command));
}

void Pmi1::initialize(Rank rank, std::int64_t version, RankSocket& socket) {
  if (version != 1 && version != 2) {
    return server_.refuse(concat("version ", version, " of PMI"),
                          [&socket] { reply(socket, "response_to_init pmi_version=1 pmi_subversion=1 rc=-1"); });
  }
  server_.initialize(rank);
  reply(socket, concat("response_to_init pmi_version=", version, " pmi_subversion=", version == 1 ? 1 : 0, " rc=0"));
}

void Pmi1::enter_barrier(Rank rank, const SimpleRequest& request, RankSocket& socket) {
  // MPICH 5 names a group only if it was built with a separate PMI library, and only to a server of version 1.2.
  if (request.has("group")) throw Error("it asked for a barrier of a group, which PMI 1.1 does not have");
  server_.enter_barrier(rank, [&socket](bool passed) {
    // MPICH 4 ignores the code in barrier_out. So a failure has another command, which no client takes for success.
    reply(socket, passed ? "barrier_out" : "barrier_failed rc=-1 msg=a_rank_is_gone");
  });
}

void Pmi1::spawn(Rank rank, const SimpleRequest& part, RankSocket& socket) {
  bytes_to_spawn_ += part.size();
  if (bytes_to_spawn_ > most_bytes_to_spawn) throw Error("the unfinished spawns on its host take more than 16 MiB");
  spawns_[rank].bytes += part.size();
  if (!add_pmi1_part(spawns_[rank].spawn, part)) return socket.skip_reply();

  UnfinishedSpawn whole = std::move(spawns_.extract(rank).mapped());
  bytes_to_spawn_ -= whole.bytes;
  server_.spawn(rank, std::move(whole.spawn),
                [&socket](const Result<JobId>& job) { reply(socket, concat("spawn_result rc=", job.ok() ? 0 : -1)); });
}

std::string Pmi1::fact(Rank rank, const std::string& command) const {
  const Job& job = server_.job();
  if (command == "get_appnum") return concat("appnum appnum=", job.program_of(rank), " rc=0");
  if (command == "get_my_kvsname") return concat("my_kvsname kvsname=", job.name(), " rc=0");
  if (command == "get_universe_size") return concat("universe_size size=", job.universe_size(), " rc=0");
  if (command == "get_maxes") {
    return concat("maxes kvsname_max=", longest_store_name, " keylen_max=", longest_key, " vallen_max=", longest_value,
                  " rc=0");
  }
  throw Error(concat("the command '", command.substr(0, longest_key), "' is unknown"));
}

}  // namespace muster::simple
