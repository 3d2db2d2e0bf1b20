# Worker 0 is the coordinator.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: diffusion
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: jax
            image: registry.example.com/ml/diffusion:0.3
            command:
            - python
            - train.py
