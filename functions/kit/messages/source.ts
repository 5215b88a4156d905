/** Something that an answer draws on, such as a web page or a file. */
export interface Source {
  /** Where it is, if the service says. */
  url?: string;
  /** Its name, if the service says. */
  title?: string;
  /** What was retrieved from it, where the service says. */
  passage?: string;
  /** The licence of code that the answer recites. */
  license?: string;
  /** The stretches of the answer that it supports. Empty where the service does not say. */
  citations: Citation[];
}

/** A stretch of an answer: `text` is `response.text.slice(start, end)`. */
export interface Citation {
  /** Where it begins, in UTF-16 code units. */
  start: number;
  /** Where it ends, exclusive. */
  end: number;
  /** The words that the source supports. */
  text: string;
}
