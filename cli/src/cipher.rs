//! `uniflake encrypt` and `uniflake decrypt`.

use std::path::PathBuf;

use serde_json::json;
use uniflake::{IdCipher, PublicIds, Result, from_base32, parse_id, to_base32};

use crate::failure::{Failure, Outcome, misconfigured};
use crate::input::{Row, Rows, Source};
use crate::output::{Output, log};
use crate::secret;

#[derive(clap::Args)]
#[command(after_help = "\
A key is 32, 48 or 64 hex digits, as `openssl rand -hex 32` prints. With --prefix there may be
several, one a line or separated by commas, oldest first. The last one encrypts.")]
pub struct Args {
    /// The IDs [default: one a line from standard input, where a bad line gives an empty one]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The file that holds the key [default: UNIFLAKE_KEY_FILE, or the key in UNIFLAKE_KEY]
    ///
    /// Without --prefix the results are those of the library's IdCipher.from_hex. IdCipher itself
    /// would take the same text as the key's bytes, and give other results.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Use the library's PublicIds, which start with this and _, and catch typing mistakes
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["tweak", "bits", "base32"])]
    prefix: Option<String>,
    /// Text that gives each table its own mapping; not secret
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
    tweak: String,
    /// The width of the IDs and of the results
    #[arg(long, default_value_t = IdCipher::DEFAULT_BITS)]
    bits: u32,
    /// Write and read public IDs in base32
    #[arg(long)]
    base32: bool,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Encrypt,
    Decrypt,
}

pub fn run(args: &Args, direction: Direction, out: &mut Output) -> Outcome {
    let Some(keys) = secret::read("key", args.key_file.as_deref(), "UNIFLAKE_KEY")? else {
        return Err(misconfigured("no key is set; give --key-file, or set UNIFLAKE_KEY").into());
    };
    if let Some(prefix) = &args.prefix {
        let keys = keys.split([',', '\n', '\r']).filter(|key| !key.trim().is_empty());
        let public = PublicIds::new(prefix, &keys.map(hex_key).collect::<Result<Vec<_>>>()?)?;
        let convert = |text: &str| match direction {
            Direction::Encrypt => public.encode(parse_id(text)?),
            Direction::Decrypt => Ok(public.decode(text)?.to_string()),
        };
        return convert_all(args, convert, out);
    }
    let cipher = IdCipher::from_hex(&hex_key(&keys)?, args.tweak.as_bytes(), args.bits)?;
    let convert = |text: &str| -> Result<String> {
        Ok(match (direction, args.base32) {
            (Direction::Encrypt, false) => cipher.encrypt(parse_id(text)?)?.to_string(),
            (Direction::Encrypt, true) => to_base32(cipher.encrypt(parse_id(text)?)?),
            (Direction::Decrypt, false) => cipher.decrypt(parse_id(text)?)?.to_string(),
            (Direction::Decrypt, true) => cipher.decrypt(from_base32(text)?)?.to_string(),
        })
    };
    convert_all(args, convert, out)
}

fn convert_all(args: &Args, convert: impl Fn(&str) -> Result<String>, out: &mut Output) -> Outcome {
    if args.ids.is_empty() {
        return convert_lines(convert, out);
    }
    let results: Result<Vec<String>> = args.ids.iter().map(|id| convert(id.trim())).collect();
    results?.into_iter().try_for_each(|id| out.id(id))
}

/// A bad line leaves an empty one, so that the results stay in step with the IDs.
fn convert_lines(convert: impl Fn(&str) -> Result<String>, out: &mut Output) -> Outcome {
    let source = Source::open(None, None)?;
    let (mut rows, mut row) = (Rows::new(source), Row::default());
    let mut outcome = Ok(());
    while rows.read(&mut row)? {
        match convert(row.text(0).trim()) {
            Ok(id) => out.id(id)?,
            Err(error) => {
                log(format_args!("line {}: {error}", row.line));
                let problem = json!({ "line": row.line, "problem": error.to_string() });
                out.either(&problem, "")?;
                outcome = Err(Failure::Findings);
            }
        }
        if rows.is_drained() {
            out.flush()?;
        }
    }
    outcome
}

/// `PublicIds` would take other text as a key's own bytes, so a key that has lost a digit must
/// not reach it.
fn hex_key(text: &str) -> Result<String> {
    let key: String = text.split_whitespace().collect();
    let is_key = [32, 48, 64].contains(&key.len()) && key.bytes().all(|it| it.is_ascii_hexdigit());
    is_key.then_some(key).ok_or_else(|| {
        misconfigured("a key must be 32, 48 or 64 hex digits, as `openssl rand -hex 32` prints")
    })
}
