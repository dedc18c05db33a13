apiVersion: v2
name: stenopool
description: Self-hosted batch transcription with Whisper and Parakeet, on GPUs that scale from zero
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
