name: rekindle
description: A client for Rekindle flows, which repeats lost requests and follows a run to its next pause.
version: 0.1.0
publish_to: none

environment:
  sdk: ^3.8.0
