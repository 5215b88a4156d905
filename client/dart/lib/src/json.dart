import 'dart:convert';

import 'transport.dart';

/// A JSON object.
typedef Json = Map<String, Object?>;

// The callable protocol reserves the key "@type", so keys like it travel with one more "@".
final RegExp _reserved = RegExp(r'^@+type$');
final RegExp _escaped = RegExp(r'^@@+type$');

/// Goes through JSON first, so that objects with a `toJson` can be sent.
Json encode(Json request) {
  try {
    final plain = jsonDecode(jsonEncode(request));
    return _renameKeys(plain, (key) => _reserved.hasMatch(key) ? '@$key' : key) as Json;
  } on JsonUnsupportedObjectError catch (error) {
    throw RequestException('invalid-argument', 'The request is not JSON. $error');
  }
}

/// Also gives every map string keys, which those from a platform channel lack.
Json decode(Object? value) =>
    _renameKeys(value, (key) => _escaped.hasMatch(key) ? key.substring(1) : key) as Json;

Object? _renameKeys(Object? value, String Function(String) rename) => switch (value) {
  Map() => <String, Object?>{
    for (final entry in value.entries) rename(entry.key as String): _renameKeys(entry.value, rename),
  },
  List() => <Object?>[for (final item in value) _renameKeys(item, rename)],
  _ => value,
};

/// Typed reads of a decoded object.
extension Fields on Json {
  String string(String key) => this[key] as String;
  int? integer(String key) => (this[key] as num?)?.toInt();
  DateTime? time(String key) => this[key] == null ? null : DateTime.parse(string(key));
  T? object<T>(String key, T Function(Json) parse) => this[key] == null ? null : parse(this[key] as Json);

  /// An absent list is an empty one.
  List<T> list<T>(String key, T Function(Json) parse) => [
    for (final item in this[key] as List<Object?>? ?? []) parse(item as Json),
  ];

  /// The last of [values] stands for any that a newer server may send.
  T oneOf<T extends Enum>(String key, List<T> values) => values.asNameMap()[this[key]] ?? values.last;
}
