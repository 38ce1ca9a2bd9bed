//! `tersa redact`: shows what would be stored of a text.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use serde::{Deserialize, Serialize};

use super::input::InputFile;
use crate::config::Policy;
use crate::privacy::{DataKind, Hasher, Key, PrivacyPolicy, Redactor, Span};

/// Lines are searched together, up to about this many bytes, because an address or a key may span several.
const BLOCK_BYTES: usize = 256 << 10;
/// A table's header is within these, with the rules above and below it.
const HEADER_LINES: usize = 3;
const MAX_HEADER_BYTES: usize = 16 << 10;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa redact notes.txt
  echo 'Write to ana@example.com' | tersa redact
  tersa redact --json < texts.jsonl")]
pub(super) struct RedactArgs {
    /// Files to read; with none, or with `-`, standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read lines of {"text"} and write {"text", "spans"}, with offsets in code points
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: RedactArgs, policy: &Policy) -> anyhow::Result<()> {
    let rules = policy.rules(None);
    let mut writer = RedactingWriter {
        policy: &rules.privacy,
        hasher: Hasher::new(Key::random()?),
        out: BufWriter::new(io::stdout().lock()),
    };
    let files = if args.files.is_empty() { vec![PathBuf::from("-")] } else { args.files };
    let outcome = files.iter().try_for_each(|path| {
        let mut input = InputFile::open(path)?;
        if args.json { writer.json(&mut input) } else { writer.plain(&mut input) }
    });
    // What came before a bad line is still written.
    outcome.and(writer.out.flush().map_err(Into::into))
}

#[derive(Deserialize)]
struct JsonInput {
    text: String,
}

#[derive(Serialize)]
struct JsonOutput<'a> {
    text: &'a str,
    spans: Vec<JsonSpan<'a>>,
}

#[derive(Serialize)]
struct JsonSpan<'a> {
    start: usize,
    end: usize,
    kind: SpanKind<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum SpanKind<'a> {
    BuiltIn(DataKind),
    Pattern(&'a str),
}

/// Writes redacted text. Each text gets a redactor of its own, so that no vault grows with the input.
struct RedactingWriter<'a, W> {
    policy: &'a PrivacyPolicy,
    hasher: Hasher,
    out: W,
}

impl<W: Write> RedactingWriter<'_, W> {
    fn plain(&mut self, input: &mut InputFile) -> anyhow::Result<()> {
        let (mut block, mut header, mut in_key) = (String::new(), String::new(), false);
        loop {
            let line = match input.line() {
                Ok(Some(line)) => line,
                end => return self.write_block(&mut header, &mut block).and(end.map(drop)),
            };
            in_key = (in_key || line.contains("-----BEGIN ")) && !line.contains("-----END ");
            block.push_str(&line);
            let is_due =
                if in_key { block.len() >= 2 * BLOCK_BYTES } else { block.len() >= BLOCK_BYTES || input.is_drained() };
            if is_due {
                self.write_block(&mut header, &mut block)?;
            }
        }
    }

    /// The input may be a table, so the lines that open it are kept in `header` and searched with each later block.
    fn write_block(&mut self, header: &mut String, block: &mut String) -> anyhow::Result<()> {
        let redact = |text: &str| Redactor::new(self.policy, &self.hasher, b"").redact(text).to_string();
        let is_table = header.lines().next().is_some_and(|first| first.contains([',', ';', '\t', '|', '+']));
        let under_header = || Some(redact(&format!("{header}{block}")).strip_prefix(&redact(header))?.to_owned());
        let redacted = (is_table && header.len() <= MAX_HEADER_BYTES).then(under_header).flatten();
        self.out.write_all(redacted.unwrap_or_else(|| redact(block)).as_bytes())?;
        header.extend(block.split_inclusive('\n').take(HEADER_LINES - header.lines().count()));
        block.clear();
        Ok(self.out.flush()?)
    }

    fn json(&mut self, input: &mut InputFile) -> anyhow::Result<()> {
        while let Some(line) = input.line()? {
            if !line.trim().is_empty() {
                let text = parse(&line).map_err(|cause| anyhow!("{}: {cause}", input.place()))?;
                let (redacted, spans) = Redactor::new(self.policy, &self.hasher, b"").redact_with_spans(&text);
                let answer = JsonOutput { text: redacted.as_str(), spans: in_code_points(&text, &spans) };
                writeln!(self.out, "{}", serde_json::to_string(&answer)?)?;
            }
            if input.is_drained() {
                self.out.flush()?;
            }
        }
        Ok(())
    }
}

/// The text in a line of JSON. The parser's own messages are not passed on, because they may quote the text.
fn parse(line: &str) -> anyhow::Result<String> {
    match serde_json::from_str::<JsonInput>(line.trim_end()) {
        Ok(object) if line.trim_start().starts_with('{') => Ok(object.text),
        Err(error) if !error.is_data() => {
            bail!("not valid JSON at column {}; plain text needs no --json", error.column())
        }
        _ => bail!(r#"expected an object with a string in "text""#),
    }
}

fn in_code_points<'a>(text: &str, spans: &[Span<'a>]) -> Vec<JsonSpan<'a>> {
    let (mut bytes, mut code_points) = (0, 0);
    let mut advance_to = |offset: usize| {
        code_points += text[bytes..offset].chars().count();
        bytes = offset;
        code_points
    };
    let convert = |span: &Span<'a>| JsonSpan {
        start: advance_to(span.range.start),
        end: advance_to(span.range.end),
        kind: if span.kind == DataKind::Custom { SpanKind::Pattern(span.name) } else { SpanKind::BuiltIn(span.kind) },
    };
    spans.iter().map(convert).collect()
}
