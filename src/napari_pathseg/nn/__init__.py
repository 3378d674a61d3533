"""What the networks share: blocks, devices, weight files and the training loop."""
