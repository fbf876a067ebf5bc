"""The method of the paper: TUNA or a cold start, the kernel loss, and summary fine-tuning."""
