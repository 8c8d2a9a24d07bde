apiVersion: v2
name: foldkiln
description: Rank and refine predicted protein structures
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.33.0-0"
