package rekindle

/** What a streamed run gives: [Chunk]s, and last its [Reply]. */
public sealed interface RunEvent

/** Where a call stands. */
public enum class ToolState { RUNNING, DONE, FAILED, DENIED, UNKNOWN }

/** Shows progress. Chunks that are sent while the connection is down are lost; the reply is complete. */
public sealed interface Chunk : RunEvent {
    /** Comes first, once the run is stored. It is a [RunRef], so it can be cancelled. */
    public data class Run(override val threadId: String, override val runId: String) : Chunk, RunRef

    /** More of the model's text. */
    public data class Text(val text: String) : Chunk

    /** The last [length] characters of text are void: the model call that sent them is made again. */
    public data class Reset(val length: Int) : Chunk

    /** A call began or ended. A large [input] or [output] is left out. */
    public data class Tool(
        val id: String,
        val name: String,
        val state: ToolState,
        val input: Any?,
        val output: Any?,
    ) : Chunk

    /** What the flow passed to `sendChunk`. */
    public data class Data(val data: Any?) : Chunk

    /** The text [streamed] so far, as it stands after this chunk. */
    public fun applyTo(streamed: String): String = when (this) {
        is Text -> streamed + text
        is Reset -> streamed.dropLast(length)
        else -> streamed
    }
}

/** Null for a type that this version does not know. */
internal fun Json.toChunk(): Chunk? = when (get("type")) {
    "run" -> Chunk.Run(string("threadId"), string("runId"))
    "text" -> Chunk.Text(string("text"))
    "reset" -> Chunk.Reset(number("length")?.toInt() ?: 0)
    "tool" -> Chunk.Tool(string("id"), string("name"), oneOf("state"), get("input"), get("output"))
    "data" -> Chunk.Data(get("data"))
    else -> null
}
