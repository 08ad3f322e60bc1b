/** The server's sentences quote names in backticks. */
export function Sentences({ sentences }: { sentences: readonly string[] }) {
  return (
    <>
      {sentences.map((sentence) => (
        <p>{sentence.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part))}</p>
      ))}
    </>
  );
}
