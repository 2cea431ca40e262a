//! Reading the cells of a column as IDs.

use uniflake::internal::{Zone, quoted, unix_us_of};
use uniflake::{Layout, Result, from_base32, parse_id};

use super::link::Links;
use super::plausible::future_error;
use super::spelling::{form_of, is_likely_id, is_long_number, without_prefix};
use super::{Args, Reading};
use crate::clock::latest_ms;
use crate::failure::invalid;
use crate::form::Form;
use crate::input::{Sought, unwrapped};
use crate::settings::Flags;

pub struct Reader {
    pub layout: Layout,
    /// Whether the layout is only the default, since the user has named none.
    pub is_layout_assumed: bool,
    pub zone: Zone,
    /// As given, or else as the column's first cells show.
    form: Option<Form>,
    prefix: Option<String>,
    /// Whether most of those cells have a prefix. If not, `error-404` is no ID.
    is_prefixed: bool,
    links: Links,
}

impl Reader {
    pub fn new(args: &Args, flags: &Flags) -> Result<Self> {
        Ok(Self {
            layout: flags.layout()?,
            is_layout_assumed: !flags.has_layout()?,
            zone: Zone::parse(&args.tz)?,
            form: args.form,
            prefix: args.prefix.clone(),
            is_prefixed: false,
            links: Links::new()?,
        })
    }

    pub fn form(&self) -> Form {
        self.form.unwrap_or(Form::Decimal)
    }

    /// Takes the form that most of a column's first cells have. One cell alone can mislead: a
    /// uniqid may be all digits, and a word may be valid base32.
    pub fn learn(&mut self, cells: &[&str]) {
        let (mut forms, mut prefixed) = (Vec::new(), 0);
        for text in cells.iter().map(|cell| unwrapped(cell)) {
            let bare = match &self.prefix {
                _ if self.link_layout(text).is_some() => continue,
                Some(prefix) => text.strip_prefix(prefix).unwrap_or_default(),
                None => without_prefix(text),
            };
            forms.extend(form_of(bare));
            prefixed += usize::from(bare.len() < text.len());
        }
        let votes = |form: &Form| forms.iter().filter(|&vote| vote == form).count();
        // Of forms that tie, the last wins.
        let commonest = [Form::Base32, Form::Uuid7, Form::Dated, Form::Decimal];
        self.form = self.form.or(commonest.into_iter().max_by_key(votes));
        self.is_prefixed = prefixed * 2 > cells.iter().filter(|cell| !cell.is_empty()).count();
    }

    /// The layout that a cell names by being a link.
    pub fn link_layout(&self, cell: &str) -> Option<&Layout> {
        Some(self.links.read(unwrapped(cell))?.ok()?.1)
    }

    /// What a cell says, and the layout under which it says so.
    pub fn read(&self, cell: &str) -> Result<(Reading, &Layout)> {
        let text = unwrapped(cell);
        let (reading, layout) = self.read_any_date(text)?;
        if reading.unix_ms() > latest_ms() {
            return Err(future_error(text, &reading, &self.zone));
        }
        Ok((reading, layout))
    }

    fn read_any_date(&self, text: &str) -> Result<(Reading, &Layout)> {
        if text.is_empty() {
            return Err(invalid("there is no ID"));
        }
        let has_prefix = self.prefix.as_ref().is_some_and(|prefix| text.starts_with(prefix));
        let link = if has_prefix { None } else { self.links.read(text) };
        let (id, layout) = match (link, self.form()) {
            (Some(link), _) => link?,
            (None, Form::Decimal) => (parse_id(self.bare(text)?)?, &self.layout),
            (None, Form::Base32) => (from_base32(self.bare(text)?)?, &self.layout),
            (None, Form::Dated) => {
                (self.zone.from_dated(&self.layout, self.bare(text)?)?, &self.layout)
            }
            (None, _) => {
                let unix_ms = unix_us_of(self.bare(text)?)? / 1000;
                return Ok((Reading::Timed { id: text.into(), unix_ms }, &self.layout));
            }
        };
        Ok((Reading::Snowflake(layout.decode(id)?), layout))
    }

    fn bare<'a>(&self, text: &'a str) -> Result<&'a str> {
        if let Some(prefix) = &self.prefix {
            return text.strip_prefix(prefix).ok_or_else(|| {
                invalid(format!("{} does not start with {}", quoted(text), quoted(prefix)))
            });
        }
        let bare = without_prefix(text);
        let is_prefix = bare.len() < text.len()
            && (is_likely_id(bare) || (self.is_prefixed && form_of(bare).is_some()));
        Ok(if is_prefix { bare } else { text })
    }
}

impl Sought for Reader {
    fn plural(&self) -> &'static str {
        "IDs"
    }

    fn usual_name(&self) -> &'static str {
        "id"
    }

    /// Such as `id`, `Tweet ID`, `user_id` or `orderId`.
    fn is_heading(&self, text: &str) -> bool {
        let names = ["id", "ids", "snowflake", "url", "link"];
        text.split(|at: char| !at.is_ascii_alphanumeric()).any(|word| {
            names.iter().any(|name| word.eq_ignore_ascii_case(name)) || word.ends_with("Id")
        })
    }

    fn is_value(&self, cell: &str) -> bool {
        let is_in_form = |bare: &str| self.form.is_none_or(|form| form_of(bare) == Some(form));
        self.is_preferred(cell)
            || self.link_layout(cell).is_some()
            || self.bare(unwrapped(cell)).is_ok_and(|bare| is_likely_id(bare) && is_in_form(bare))
    }

    /// An ID in the form and with the prefix that were given. By default, a plain long number.
    fn is_preferred(&self, cell: &str) -> bool {
        let text = unwrapped(cell);
        match (self.form, &self.prefix) {
            (None | Some(Form::Decimal), None) => is_long_number(text),
            (None | Some(Form::Decimal), Some(_)) => self.bare(text).is_ok_and(is_likely_id),
            (Some(_), _) => {
                text.contains(|at: char| at.is_ascii_digit())
                    && self.link_layout(text).is_none()
                    && self.read_any_date(text).is_ok()
            }
        }
    }

    /// A small layout's IDs are too short to be told from other numbers by their length.
    fn confirms_name(&self, cell: &str) -> bool {
        parse_id(unwrapped(cell)).is_ok_and(|id| id >= self.layout.first_timed_id())
    }
}
