repo:
  namespace: muster
  api: v2.0
