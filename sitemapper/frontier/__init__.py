"""What is requested next: admission and its policy, the queue, hosts and leases."""
