//! `uniflake next`.

use uniflake::internal::Zone;
use uniflake::{IdGenerator, Result, object_id, to_base32, uuid4, uuid7};

use crate::failure::{Outcome, invalid};
use crate::form::Form;
use crate::output::Output;
use crate::settings::{Flags, check_call_field};

/// How many IDs are drawn before they are written. A ticket table gives no more at a time.
const CHUNK: u64 = 1000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    amount: Amount,
    /// How to write them
    #[arg(long, default_value = "decimal")]
    form: Form,
    /// Text to put before each ID
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
    prefix: String,
    /// The value of the layout's field that is written like @shard:6
    #[arg(long = "for", value_name = "VALUE")]
    value: Option<u64>,
    /// The zone of the dated form: a name like Asia/Shanghai, an offset like +08:00, or local
    /// [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    tz: Option<String>,
}

#[derive(clap::Args)]
pub struct Amount {
    /// How many
    #[arg(short = 'n', long, default_value_t = 1, allow_negative_numbers = true)]
    count: u64,
    /// Go on until the reader closes the pipe
    #[arg(long, conflicts_with = "count")]
    forever: bool,
}

impl Amount {
    /// Has `write` draw and write a chunk at a time, each of which reaches the reader at once.
    pub fn in_chunks(
        &self,
        out: &mut Output,
        mut write: impl FnMut(usize, &mut Output) -> Outcome,
    ) -> Outcome {
        let mut left = if self.forever { u64::MAX } else { self.count };
        while left > 0 {
            let chunk = left.min(CHUNK);
            write(chunk as usize, out)?;
            out.flush()?;
            left -= chunk;
        }
        Ok(())
    }
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    if args.prefix.contains(char::is_control) {
        return Err(
            invalid("a prefix may not hold a line break or another control character").into()
        );
    }
    if args.value.is_some() && !args.form.is_snowflake() {
        return Err(invalid("--for needs the form decimal, base32 or dated").into());
    }
    if args.tz.is_some() && args.form != Form::Dated {
        return Err(invalid("--tz needs --form dated").into());
    }
    let prefix = match out.is_json {
        true => {
            let quoted = serde_json::Value::from(&*args.prefix).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
        false => args.prefix.clone(),
    };
    let singly = |out: &mut Output, draw: &dyn Fn() -> Result<String>| {
        args.amount.in_chunks(out, |count, out| {
            (0..count).try_for_each(|_| out.id(format_args!("{prefix}{}", draw()?)))
        })
    };
    // The standard forms need no state file, so they do not open one.
    let generator = || IdGenerator::new(&flags.settings()?);
    match args.form {
        Form::Uuid4 => singly(out, &uuid4),
        Form::Uuid7 => singly(out, &uuid7),
        Form::ObjectId => singly(out, &object_id),
        Form::Uniqid | Form::UniqidLong => {
            let generator = generator()?;
            singly(out, &|| generator.uniqid("", args.form == Form::UniqidLong))
        }
        Form::Decimal | Form::Base32 | Form::Dated => {
            let zone = args.tz.as_deref().map(Zone::parse).transpose()?.unwrap_or_default();
            let layout = flags.layout()?;
            check_call_field(&layout, args.value.is_some(), "--for")?;
            let generator = generator()?;
            args.amount.in_chunks(out, |count, out| {
                let ids = match args.value {
                    Some(value) => generator.next_ids_for(value, count)?,
                    None => generator.next_ids(count)?,
                };
                ids.into_iter().try_for_each(|id| match args.form {
                    Form::Base32 => out.id(format_args!("{prefix}{}", to_base32(id))),
                    Form::Dated => out.id(format_args!("{prefix}{}", zone.to_dated(&layout, id)?)),
                    _ => out.id(format_args!("{prefix}{id}")),
                })
            })
        }
    }
}
