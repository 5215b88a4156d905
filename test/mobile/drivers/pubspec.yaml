name: driver
publish_to: none

environment:
  sdk: ^3.8.0

dependencies:
  rekindle:
    path: ../../../client/dart
