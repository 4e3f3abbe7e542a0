// A server for a trace viewer. Rank 0 broadcasts commands; the other ranks each encode a block of the requested trace
// lines and stream them back. Alone, rank 0 does their work too.
//
//   muster run -H n1:2,n2:2 ./trace_server [LINES]
#include <zlib.h>

#include <cstdint>
#include <iostream>
#include <memory>
#include <muster/world.hpp>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace {

struct Open {
  std::string database;
};
struct Info {
  std::uint32_t samples_per_line = 0;
};
struct Filter {
  std::uint32_t hidden_function = 0;
};
struct Data {
  std::uint32_t lines = 0;
  bool compressed = false;
};
struct Done {};
using Command = std::variant<Open, Info, Filter, Data, Done>;

enum : muster::Tag { header_tag, body_tag, report_tag };

struct Header {
  std::uint32_t line = 0;
  std::uint32_t plain_size = 0;
  std::uint32_t body_size = 0;
};

struct Sample {
  std::uint64_t time = 0;
  std::uint32_t function = 0;
  bool operator==(const Sample&) const = default;
};
using Line = std::vector<Sample>;

// What the commands so far have set. It makes its lines up, where a real server would read them.
struct Trace {
  Open source;
  Info info;
  Filter filter;

  Line read(std::uint32_t number) const {
    std::minstd_rand random(std::hash<std::string>{}(source.database) + number);
    Line line;
    for (std::uint64_t time = 0, left = info.samples_per_line; left > 0; --left) {
      time += 1 + random() % 100;
      const auto function = static_cast<std::uint32_t>(random() % 8);
      if (function != filter.hidden_function) line.push_back({time, function});
    }
    return line;
  }
};

// Small differences take fewer bytes than the times themselves.
muster::Bytes delta_encode(Line line) {
  std::uint64_t before = 0;
  for (Sample& sample : line) sample.time -= std::exchange(before, sample.time);
  return muster::encode(line);
}

Line delta_decode(muster::BytesView bytes) {
  auto line = muster::decode<Line>(bytes);
  std::uint64_t time = 0;
  for (Sample& sample : line) sample.time = time += sample.time;
  return line;
}

// `convert` is zlib's compress or uncompress.
muster::Bytes through_zlib(decltype(compress) convert, const muster::Bytes& input, uLongf room) {
  muster::Bytes output(room, '\0');
  const auto* source = reinterpret_cast<const Bytef*>(input.data());
  if (convert(reinterpret_cast<Bytef*>(output.data()), &room, source, input.size()) != Z_OK)
    throw std::runtime_error("zlib has failed");
  output.resize(room);
  return output;
}

class Server {
 public:
  explicit Server(muster::World& world) : world_(world) {}

  // On rank 0.
  void command(const Command& command) { obey(world_.broadcast(0, command)); }

  // On the others.
  void follow() {
    while (obey(world_.broadcast<Command>(0))) {
    }
  }

 private:
  bool obey(const Command& command) {
    std::visit([this](const auto& kind) { apply(kind); }, command);
    return !std::holds_alternative<Done>(command);
  }

  void apply(const Open& open) { trace_.source = open; }
  void apply(const Info& info) { trace_.info = info; }
  void apply(const Filter& filter) { trace_.filter = filter; }
  void apply(const Done& /*done*/) {
    world_.wait_until([this] { return in_flight_ == 0; });
  }
  void apply(const Data& request) { world_.rank() == 0 ? collect(request) : stream(request); }

  void stream(const Data& request) {
    const std::uint64_t lines = request.lines;
    const std::uint32_t workers = world_.size() - 1;
    const auto first = static_cast<std::uint32_t>(lines * (world_.rank() - 1) / workers);
    const auto end = static_cast<std::uint32_t>(lines * world_.rank() / workers);
    for (std::uint32_t line = first; line < end; ++line) send_line(line, request.compressed);
    send(report_tag, muster::Bytes(muster::bytes_of(end - first)));
  }

  void send_line(std::uint32_t line, bool compressed) {
    muster::Bytes body = delta_encode(trace_.read(line));
    const auto plain_size = static_cast<std::uint32_t>(body.size());
    if (compressed) body = through_zlib(compress, body, compressBound(plain_size));
    const Header header{line, plain_size, static_cast<std::uint32_t>(body.size())};
    send(header_tag, muster::Bytes(muster::bytes_of(header)));
    send(body_tag, std::move(body));
    world_.progress();
  }

  // Does not wait. The callback owns the buffer, which is therefore freed as the send completes.
  void send(muster::Tag tag, muster::Bytes bytes) {
    const auto buffer = std::make_shared<muster::Bytes>(std::move(bytes));
    ++in_flight_;
    world_.send(0, tag, *buffer).then([this, buffer](const muster::Result<>& result) {
      --in_flight_;
      result.value();  // throws if the send has failed
    });
  }

  void collect(const Data& request) {
    std::vector<Line> lines(request.lines);
    for (std::uint32_t count = 0; count < request.lines; ++count) {
      if (world_.size() == 1) send_line(count, request.compressed);
      Header header;
      const muster::Rank worker = world_.receive(muster::any_rank, header_tag, muster::room_in(header)).wait().from;
      muster::Bytes body(header.body_size, '\0');
      world_.receive(worker, body_tag, body).wait();
      lines.at(header.line) =
          delta_decode(request.compressed ? through_zlib(uncompress, body, header.plain_size) : body);
    }
    for (std::uint32_t line = 0; line < request.lines; ++line)
      if (lines[line] != trace_.read(line)) throw std::runtime_error("a line differs from the serial run's");
    if (world_.size() > 1 && take_reports() != request.lines) throw std::runtime_error("the reports do not add up");
    std::cout << request.lines << (request.compressed ? " compressed" : " plain") << " lines match the serial run\n";
  }

  std::uint32_t take_reports() {
    std::uint32_t total = 0;
    for (muster::Rank worker = 1; worker < world_.size(); ++worker) {
      std::uint32_t sent = 0;
      world_.receive(worker, report_tag, muster::room_in(sent)).wait();
      std::cout << "rank " << worker << " sent " << sent << " lines\n";
      total += sent;
    }
    return total;
  }

  muster::World& world_;
  Trace trace_;
  int in_flight_ = 0;
};

}  // namespace

int main(int count, char** arguments) try {
  const auto lines = static_cast<std::uint32_t>(count > 1 ? std::stoul(arguments[1]) : 100);
  muster::World world;
  Server server(world);
  if (world.rank() != 0) {
    server.follow();
    return 0;
  }

  server.command(Open{"example.trace"});
  server.command(Info{.samples_per_line = 500});
  server.command(Data{lines, false});
  server.command(Filter{.hidden_function = 3});
  server.command(Data{lines, true});
  server.command(Done{});
  std::cout << "correct on " << world.size() << " ranks\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "trace_server: " << error.what() << '\n';
  return 1;
}
