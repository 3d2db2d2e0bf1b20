apiVersion: v2
name: startgate
description: Holds the workers of a distributed training job until their master's DNS name exists.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # matchConditions
