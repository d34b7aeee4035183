# Gives pod 0 the name train-0.train.
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 6  # one failure ends every pod, so this allows three restarts of two pods
  podFailurePolicy:
    rules:
      - action: Ignore  # preempted
        onExitCodes: {operator: In, values: [75]}
      - action: Ignore  # evicted
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      terminationGracePeriodSeconds: 120
      containers:
        - name: train
          image: train
          # These follow the image's ENTRYPOINT. The node's rank is JOB_COMPLETION_INDEX.
          args:
            - --nodes=2
            - --master-addr=train-0.train
            - --workers=2
            - --stop-timeout=110s
            - --
            - python3
            - train.py
            - --checkpoint=/checkpoints/train.pt
          resources:
            limits: {cpu: 4, memory: 4Gi}
          volumeMounts:
            - {name: checkpoints, mountPath: /checkpoints}
      volumes:
        - name: checkpoints
          persistentVolumeClaim: {claimName: checkpoints}
