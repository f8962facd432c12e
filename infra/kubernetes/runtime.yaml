# A TrainJob adds the image, the command, the number of nodes and their resources.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: seaglass
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      # No rank can join a running group, so all nodes start again, from the checkpoint. Preemption
      # is not counted, unless a node that lost its peer fails before the preempted one has ended.
      failurePolicy:
        maxRestarts: 3
        rules:
          - name: preempted
            action: RestartJobSetAndIgnoreMaxRestarts
            onJobFailureReasons: [PodFailurePolicy]
      replicatedJobs:
        # Trainer finds the job by this label, and requires the name node for it and its container.
        - name: node
          replicas: 1
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              backoffLimit: 0
              podFailurePolicy:
                rules:
                  - action: FailJob
                    onPodConditions:
                      - {type: DisruptionTarget, status: "True"}
              template:
                metadata:
                  labels:
                    # A proxy would stand between the ranks, and outlive them.
                    sidecar.istio.io/inject: "false"
                spec:
                  restartPolicy: Never
                  automountServiceAccountToken: false
                  enableServiceLinks: false
                  securityContext:
                    runAsNonRoot: true
                    seccompProfile:
                      type: RuntimeDefault
                  containers:
                    - name: node
                      image: seaglass
                      envFrom:
                        - configMapRef:
                            name: seaglass
                        - secretRef:
                            name: seaglass
                      # The train component reads why a node failed from this.
                      terminationMessagePolicy: FallbackToLogsOnError
                      securityContext:
                        allowPrivilegeEscalation: false
                        capabilities:
                          drop: [ALL]
                      volumeMounts:
                        - {name: home, mountPath: /home/seaglass}
                        - {name: shared-memory, mountPath: /dev/shm}
                  volumes:
                    - {name: home, emptyDir: {}}
                    # Data loaders and NCCL overflow the default 64 MB. It counts as the node's memory.
                    - {name: shared-memory, emptyDir: {medium: Memory}}
