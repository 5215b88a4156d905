/** Something that an answer draws on, such as a web page or a file. */
export interface Source {
  url?: string;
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
  start: number;
  end: number;
  text: string;
}
