//! A value as a language or the settings file types it, checked against what its setting takes.

use std::ffi::OsString;

use super::Settings;
use super::table::{Name, Type};
use crate::error::{Result, bail};

/// A value that still has its type. As text, a stray `False` would pass for a directory's name.
pub enum Value {
    /// Text, or a path.
    Text(OsString),
    /// A whole number of any size, in decimal.
    Integer(String),
    /// True or false.
    Boolean(bool),
    /// A list of texts.
    List(Vec<String>),
    /// Named parts, written as `datacenter=1,worker=2`.
    Parts(String),
    /// Anything else, by the name of its type.
    Other(String),
}

impl Value {
    /// A value that has crossed into the library as text, with the name of its type.
    pub fn from_text(type_name: &str, text: &str) -> Self {
        match type_name {
            "text" => Self::Text(text.into()),
            "integer" => Self::Integer(text.into()),
            "boolean" => Self::Boolean(text == "true"),
            "list" => Self::List(text.split(' ').map(Into::into).collect()),
            "parts" => Self::Parts(text.into()),
            other => Self::Other(other.into()),
        }
    }

    /// The value as text, if the setting `name` takes its type.
    pub(super) fn into_text(self, name: Name) -> Result<OsString> {
        let setting = name.setting();
        let found = match (self, setting.takes) {
            (Self::Text(text), _) => return Ok(text),
            (Self::Integer(text), Type::Node | Type::Number(..) | Type::Id | Type::Boolean)
            | (Self::Parts(text), Type::Node) => return Ok(text.into()),
            (Self::Boolean(flag), Type::Boolean) => return Ok(flag.to_string().into()),
            (Self::List(urls), Type::Urls) => return Ok(urls.join(" ").into()),
            (Self::List(ends), Type::Range) => return Ok(ends.join("-").into()),
            (Self::Integer(_), _) => "a number".into(),
            (Self::Boolean(_), _) => "a boolean".into(),
            (Self::List(_), _) => "a list".into(),
            (Self::Parts(_), _) => "a mapping".into(),
            (Self::Other(type_name), _) => format!("a value of type {type_name}"),
        };
        let wanted = match setting.takes {
            Type::Layout => "a layout, a preset's name or a layout's text",
            Type::Node => "a whole number, named parts or \"random\"",
            Type::Urls => "a URL or a list of URLs",
            Type::Range => "a range like \"0-999\"",
            Type::Path => "a path",
            Type::Number(..) => "a whole number",
            Type::Id => "an ID, as a whole number or as text",
            Type::Boolean => "true or false",
        };
        bail!(Config, "{} must be {wanted}, not {found}", setting.name)
    }
}

/// Sets the setting `name`, unless it does not take a value of this type.
pub fn set_value(settings: &mut Settings, name: &str, value: Value) -> Result<()> {
    let name = Name::parse(name)?;
    settings.given[name as usize] = Some(value.into_text(name)?);
    Ok(())
}
