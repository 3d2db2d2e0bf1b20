"""One module for each kind of workload. `webhook.detect.kinds` lists them."""
