import 'dart:math';

import 'json.dart';

part 'reply.dart';

/// What a streamed run gives: [Chunk]s, and last its [Reply].
sealed class RunEvent {}

/// Shows progress. Chunks that are sent while the connection is down are lost; the reply is complete.
sealed class Chunk implements RunEvent {
  /// The streamed [text] as it stands after this chunk.
  String applyTo(String text) => switch (this) {
    TextChunk(text: final more) => text + more,
    ResetChunk(:final length) => text.substring(0, max(0, text.length - length)),
    _ => text,
  };
}

/// Comes first, once the run is stored.
final class RunChunk extends Chunk implements RunRef {
  RunChunk(this.threadId, this.runId);

  @override
  final String threadId, runId;
}

/// More of the model's text.
final class TextChunk extends Chunk {
  TextChunk(this.text);

  final String text;
}

/// The last [length] code units of text are void: the model call that sent them is made again.
final class ResetChunk extends Chunk {
  ResetChunk(this.length);

  final int length;
}

/// Where a call stands.
enum ToolState { running, done, failed, denied, unknown }

/// A call began or ended. A large [input] or [output] is left out.
final class ToolChunk extends Chunk {
  ToolChunk.fromJson(Json json)
    : id = json.string('id'),
      name = json.string('name'),
      state = json.oneOf('state', ToolState.values),
      input = json['input'],
      output = json['output'];

  final String id, name;
  final ToolState state;
  final Object? input, output;
}

/// What the flow passed to `sendChunk`.
final class DataChunk extends Chunk {
  DataChunk(this.data);

  final Object? data;
}

/// Null for a type that this version does not know.
Chunk? parseChunk(Json json) => switch (json['type']) {
  'run' => RunChunk(json.string('threadId'), json.string('runId')),
  'text' => TextChunk(json.string('text')),
  'reset' => ResetChunk(json.integer('length')!),
  'tool' => ToolChunk.fromJson(json),
  'data' => DataChunk(json['data']),
  _ => null,
};
