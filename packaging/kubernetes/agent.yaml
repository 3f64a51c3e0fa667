# Guards an unchanged agent image, under the restricted Pod Security profile.
apiVersion: v1
kind: ConfigMap
metadata:
  name: execgate-policy
data:
  policy.json: |
    {
      "commands": { "deny": ["sudo *", "git push *", "rm -rf *"] },
      "capabilities": { "network": "deny" },
      "allowNetwork": ["api.anthropic.com", "packages.example.com"]
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: { type: RuntimeDefault }
  initContainers:
    - name: copy-execgate
      image: registry.example.com/execgate-init:0.2.0
      command: [cp, /execgate, /opt/execgate/execgate]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: execgate, mountPath: /opt/execgate }
  containers:
    - name: agent
      image: registry.example.com/agent:1.0
      # `--audit -` writes each decision to stderr, and so to the pod's log.
      command: [/opt/execgate/execgate, run, --audit, "-", --]
      args: [claude, -p, Fix the failing test.]
      workingDir: /workspace
      env:
        - { name: HOME, value: /home/agent }
        # Only execgate sees the value; the agent sees "proxy-managed".
        - name: ANTHROPIC_API_KEY
          valueFrom:
            secretKeyRef: { name: anthropic, key: api-key }
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: execgate, mountPath: /opt/execgate, readOnly: true }
        - { name: policy, mountPath: /etc/execgate, readOnly: true }
        - { name: workspace, mountPath: /workspace }
        - { name: home, mountPath: /home/agent }
        - { name: tmp, mountPath: /tmp }
  volumes:
    - { name: execgate, emptyDir: {} }
    - { name: policy, configMap: { name: execgate-policy } }
    - { name: workspace, emptyDir: {} }
    - { name: home, emptyDir: {} }
    - { name: tmp, emptyDir: {} }
