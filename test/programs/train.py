"""Small distributed programs, as their frameworks' manuals have them. Rank 0 prints the framework and the world size.

    train.py ddp|lightning|accelerate|jax|resume
"""
import os
import sys
from pathlib import Path


def ddp():
    import torch
    import torch.distributed as dist
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
    # The gradient is the mean of the ranks' inputs.
    model(torch.tensor([2.0 * dist.get_rank()])).backward()
    if dist.get_rank() == 0:
        print("ddp", round(model.module.weight.grad.item()) + 1)
    dist.destroy_process_group()


def lightning():
    import lightning
    import torch

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, batch):
            ranks = self.all_gather(torch.tensor(self.global_rank)).tolist()
            if self.global_rank == 0:
                print("lightning", len(set(ranks)))
            return self.layer(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    trainer = lightning.Trainer(accelerator="cpu", strategy="ddp", num_nodes=2, devices=1, max_steps=1, barebones=True)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(8, 1)))


def accelerate():
    import torch
    from accelerate import Accelerator
    accelerator = Accelerator(cpu=True)
    model = accelerator.prepare(torch.nn.Linear(1, 1))
    accelerator.backward(model(torch.ones(1)).sum())
    ranks = accelerator.gather(torch.tensor([accelerator.process_index])).tolist()
    if accelerator.is_main_process:
        print("accelerate", len(set(ranks)))
    accelerator.end_training()


def jax():
    import jax
    from jax.experimental import multihost_utils
    jax.distributed.initialize()
    ranks = multihost_utils.process_allgather(jax.process_index())
    if jax.process_index() == 0:
        print("jax", len(set(ranks.tolist())))


def resume():
    """Takes six steps with a checkpoint after each. In the first attempt, rank 0 kills its daemon before the fourth."""
    import torch
    import torch.distributed as dist
    dist.init_process_group("gloo")
    checkpoint = Path("checkpoint")
    first = int(checkpoint.read_text()) if checkpoint.exists() else 0
    for step in range(first, 6):
        if step == 3 and dist.get_rank() == 0 and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
            os.kill(os.getppid(), 9)
            os.kill(os.getpid(), 9)
        dist.all_reduce(size := torch.ones(1))
        if dist.get_rank() == 0:
            checkpoint.write_text(str(step + 1))
    if dist.get_rank() == 0:
        print("resume", round(size.item()), "from step", first)
    dist.destroy_process_group()


os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.getcwd()  # Or else it stays behind in TMPDIR.
globals()[sys.argv[1]]()
if sys.argv[1] != "jax":
    # A Gloo thread that frees a tensor while Python is finalizing aborts the process (PyTorch 2.10).
    # So it does not finalize, and removes the file that OpenMP would have.
    sys.stdout.flush()
    Path(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}").unlink(missing_ok=True)
    os._exit(0)
