"""Fits a line with DistributedDataParallel on gloo. Each rank sees different data, and all end with one model."""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
rank, world_size = dist.get_rank(), dist.get_world_size()

torch.manual_seed(rank)
inputs = torch.randn(256, 4)
targets = inputs @ torch.tensor([[2.0], [-3.0], [0.5], [1.0]]) + 4

model = DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(41):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    if step % 10 == 0:
        print(f"rank {rank} of {world_size}: step {step} loss {loss.item():.6f}")

dist.barrier()
dist.destroy_process_group()
