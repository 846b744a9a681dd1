"""What every use case runs on: the deployment, its models and its metrics."""
