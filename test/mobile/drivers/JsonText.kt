// Kotlin has no JSON of its own. This reads and writes the well-formed text that the tests exchange.
private val TOKEN = Regex(""""(?:[^"\\]++|\\.)*+"|[\w.+-]+|[\[\]{}]""")
private val ESCAPE = Regex("""\\(u....|.)""")

fun parseJson(text: String): Any? {
    val tokens = TOKEN.findAll(text).map { it.value }.iterator()
    fun until(end: String) = generateSequence { tokens.next().takeIf { it != end } }
    fun read(token: String): Any? = when (token[0]) {
        '{' -> until("}").associate { read(it) to read(tokens.next()) }
        '[' -> until("]").map(::read).toList()
        '"' -> token.removeSurrounding("\"").replace(ESCAPE) { unescape(it.groupValues[1]) }
        else -> token.toBooleanStrictOrNull() ?: token.toIntOrNull() ?: token.toDoubleOrNull()
    }
    return read(tokens.next())
}

private fun unescape(code: String) =
    if (code[0] == 'u') "${code.drop(1).toInt(16).toChar()}" else "${"\b\u000c\n\r\t".getOrElse("bfnrt".indexOf(code)) { code[0] }}"

fun toJsonText(value: Any?): String = when (value) {
    null, is Number, is Boolean -> "$value"
    is String -> value.map { if (it in ' '..'~' && it !in "\"\\") "$it" else "\\u%04x".format(it.code) }.joinToString("", "\"", "\"")
    is List<*> -> value.joinToString(",", "[", "]", transform = ::toJsonText)
    is Map<*, *> -> value.entries.joinToString(",", "{", "}") { "${toJsonText(it.key)}:${toJsonText(it.value)}" }
    else -> toJsonText(describe(value))
}
