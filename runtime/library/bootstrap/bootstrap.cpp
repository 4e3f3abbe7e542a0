#include "runtime/library/bootstrap/bootstrap.hpp"

#include <pmix.h>

#include <atomic>
#include <cstdlib>
#include <span>

namespace muster::library {

namespace {

constexpr const char* modex_key_name = "muster.card";
constexpr const char* key_name = "muster.key";

void check_pmix(pmix_status_t status, std::string_view action) {
  if (status == PMIX_SUCCESS) return;
  throw Error(concat("cannot ", action, " through PMIx: ", PMIx_Error_string(status)),
              "see the launcher's messages; another rank may have ended before it made its World");
}

/// Without PMIx each of the launcher's ranks would become a world of one, and take itself for the whole job.
void refuse_other_launchers(const Environment& environment) {
  for (const char* variable : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "MUSTER_SIZE"}) {
    const std::string size = environment.get(variable).value_or("1");
    if (size == "1") continue;
    throw usage_error(concat("the launcher offers no PMIx, yet ", variable, " says that there are ", size, " ranks"),
                      "start the program with muster run, Open MPI's mpirun or srun --mpi=pmix");
  }
}

struct ReleaseValue {
  void operator()(pmix_value_t* value) const {
    PMIx_Value_destruct(value);
    std::free(value);  // NOLINT(*-no-malloc,*-owning-memory): libpmix allocated it
  }
};

}  // namespace

/// libpmix counts its users, so an MPI in this process may begin and end before, during or after this client.
class Bootstrap::Client {
 public:
  Client() {
    // A process has one libpmix, which would give a second World the modex of the first.
    static std::atomic_flag used;
    if (used.test_and_set()) throw usage_error("this process has made a World before", "make one, and keep it");
    check_pmix(PMIx_Init(&self_, nullptr, 0), "reach the launcher");
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    if (handler_ >= 0) PMIx_Deregister_event_handler(handler_, nullptr, nullptr);
    PMIx_Finalize(nullptr, 0);
  }

  Rank rank() const { return self_.rank; }
  std::uint32_t size() const { return get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32; }

  static void put(const char* name, Bytes bytes) {
    pmix_key_t key{};
    std::string_view(name).copy(key, PMIX_MAX_KEYLEN);
    pmix_value_t value{.type = PMIX_BYTE_OBJECT, .data = {.bo = {bytes.data(), bytes.size()}}};
    check_pmix(PMIx_Put(PMIX_GLOBAL, key, &value), "publish this rank's address");
  }

  static void fence() {
    check_pmix(PMIx_Commit(), "publish this rank's address");
    pmix_info_t collect{};
    const bool yes = true;
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL);
    check_pmix(PMIx_Fence(nullptr, 0, &collect, 1), "meet the other ranks");
  }

  Bytes get_bytes(Rank rank, const char* name) const {
    const auto value = get(rank, name, PMIX_BYTE_OBJECT);
    return {value->data.bo.bytes, value->data.bo.size};
  }

  /// It is no error if the launcher reports no ended ranks: a dead rank's links close in any case.
  void watch(Loop& loop, std::function<void(Rank)> on_ended) {
    loop_ = &loop;
    on_ended_ = std::move(on_ended);
    pmix_status_t code = PMIX_EVENT_PROC_TERMINATED;
    pmix_info_t receiver{};
    PMIx_Info_load(&receiver, PMIX_EVENT_RETURN_OBJECT, this, PMIX_POINTER);
    handler_ = PMIx_Register_event_handler(&code, 1, &receiver, 1, notice, nullptr, nullptr);
  }

 private:
  std::unique_ptr<pmix_value_t, ReleaseValue> get(Rank rank, const char* name, pmix_data_type_t type) const {
    pmix_proc_t owner = self_;
    owner.rank = rank;
    pmix_value_t* found = nullptr;
    const pmix_status_t status = PMIx_Get(&owner, name, nullptr, 0, &found);
    std::unique_ptr<pmix_value_t, ReleaseValue> value(found);
    check_pmix(status == PMIX_SUCCESS && value->type != type ? PMIX_ERR_TYPE_MISMATCH : status, concat("get ", name));
    return value;
  }

  /// On libpmix's thread.
  static void notice(std::size_t /*handler*/, pmix_status_t /*code*/, const pmix_proc_t* /*source*/, pmix_info_t* infos,
                     std::size_t count, pmix_info_t* /*results*/, std::size_t /*result_count*/,
                     pmix_event_notification_cbfunc_fn_t done, void* done_data) noexcept {
    Client* client = nullptr;
    const pmix_proc_t* ended = nullptr;
    for (const pmix_info_t& info : std::span(infos, count)) {
      const std::string_view name = info.key;
      if (name == PMIX_EVENT_RETURN_OBJECT) client = static_cast<Client*>(info.value.data.ptr);
      if (name == PMIX_EVENT_AFFECTED_PROC && info.value.type == PMIX_PROC) ended = info.value.data.proc;
    }
    if (client != nullptr && ended != nullptr && std::string_view(ended->nspace) == client->self_.nspace)
      client->loop_->post([client, rank = ended->rank] { client->on_ended_(rank); });
    if (done != nullptr) done(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, done_data);
  }

  pmix_proc_t self_{};
  pmix_status_t handler_ = -1;
  Loop* loop_ = nullptr;
  std::function<void(Rank)> on_ended_;
};

Bootstrap::Bootstrap(const Environment& environment) {
  if (environment.get("PMIX_NAMESPACE")) {
    client_ = std::make_unique<Client>();
    rank_ = client_->rank();
    size_ = client_->size();
  } else {
    refuse_other_launchers(environment);
  }
}

Bootstrap::~Bootstrap() = default;

const ModexEntry& Bootstrap::modex_of(Rank rank) {
  check_rank(rank);
  if (const auto known = modex_.find(rank); known != modex_.end()) return known->second;
  return modex_.emplace(rank, decode<ModexEntry>(client_->get_bytes(rank, modex_key_name))).first->second;
}

Bytes Bootstrap::agree_on_key(const Bytes& proposal) {
  if (size_ == 1) return proposal;
  if (rank_ == 0) Client::put(key_name, proposal);
  Client::fence();
  return rank_ == 0 ? proposal : client_->get_bytes(0, key_name);
}

void Bootstrap::exchange_modex(ModexEntry own) {
  modex_[rank_] = std::move(own);
  if (size_ == 1) return;
  Client::put(modex_key_name, encode(modex_[rank_]));
  Client::fence();
}

void Bootstrap::watch(Loop& loop, std::function<void(Rank)> on_ended) {
  if (size_ > 1) client_->watch(loop, std::move(on_ended));
}

}  // namespace muster::library
