//! The library's settings as flags, made from its table. The library reads the environment and
//! the settings file, and checks the values.

use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgMatches, Command, ValueHint};
use uniflake::internal::{self, Name, SETTINGS, Setting, Type, Values};
use uniflake::{Layout, Result, Settings};

use crate::failure::{invalid, misconfigured};

const HEADING: &str = "Settings (each overrides UNIFLAKE_LAYOUT and so on, and the settings file)";

/// The value of each setting's flag, in the table's order.
pub struct Flags([Option<OsString>; SETTINGS.len()]);

fn flag(setting: &'static Setting) -> Arg {
    let help = match setting.default {
        Some(default) => format!("{} [default: {default}]", setting.help),
        None => setting.help.into(),
    };
    // clap keeps a name for as long as the process runs.
    let long: &'static str = setting.name.replace('_', "-").leak();
    let flag = Arg::new(setting.name)
        .long(long)
        .global(true)
        .value_name(setting.placeholder)
        .value_parser(clap::value_parser!(OsString))
        .help(&help)
        .help_heading(HEADING)
        .display_order(200 + setting.id as usize);
    match setting.takes {
        Type::Node => flag.visible_alias("shard").allow_negative_numbers(true),
        Type::Urls => flag.long_help(format!(
            "{help}\n\nOther users can see flags, so keep a URL that has a password in {} or the file.",
            setting.variable
        )),
        Type::Path if setting.id == Name::StateDir => flag.value_hint(ValueHint::DirPath),
        Type::Path => flag.value_hint(ValueHint::FilePath),
        Type::Boolean => flag.num_args(0..=1).require_equals(true).default_missing_value("true")
            .long_help(format!("{help}\n\nIt needs no value, and --{long}=false turns it off.")),
        _ => flag,
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.map(|setting| flag(setting.id.setting())))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(SETTINGS.map(|setting| matches.get_one(setting.name).cloned())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Flags {
    /// The flags that were given.
    pub fn given(&self) -> impl Iterator<Item = (Name, &OsStr)> {
        SETTINGS.iter().zip(&self.0).filter_map(|(it, value)| Some((it.id, value.as_deref()?)))
    }

    pub fn get(&self, name: Name) -> Option<&OsString> {
        self.0[name as usize].as_ref()
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::new();
        self.given().try_for_each(|(name, value)| settings.set(name.setting().name, value))?;
        Ok(settings)
    }

    /// What the flags, the environment and the settings file say together.
    pub fn values(&self) -> Result<Values> {
        internal::resolve(&self.settings()?)
    }

    pub fn layout(&self) -> Result<Layout> {
        self.settings()?.resolve_layout()
    }

    /// Whether the user has named a layout. The settings file is read only if it has to be.
    pub fn has_layout(&self) -> Result<bool> {
        Ok(self.without_file(Name::Layout).is_some() || self.values()?.text(Name::Layout).is_some())
    }

    pub fn store(&self) -> Result<Option<String>> {
        Ok(self.values()?.text(Name::Store))
    }

    /// A setting's text from its flag or its variable, and not from the settings file.
    pub fn without_file(&self, name: Name) -> Option<String> {
        flag_or_variable(self.get(name), name.setting().variable)
    }
}

/// As in the library, an empty flag hides the variable.
pub fn flag_or_variable(flag: Option<&OsString>, variable: &str) -> Option<String> {
    let value = flag.cloned().or_else(|| std::env::var_os(variable))?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// A layout with an @ field needs a value for it from `option`, and no other layout takes one.
pub fn check_call_field(layout: &Layout, is_given: bool, option: &str) -> Result<()> {
    match (layout.call_field(), is_given) {
        (Some(field), false) => Err(invalid(format!(
            "the layout's field {} needs a value for each ID; give {option}",
            field.name
        ))),
        (None, true) => Err(invalid(format!(
            "{option} fills a field written like @shard:6, and the layout {layout} has none"
        ))),
        _ => Ok(()),
    }
}

/// For a command whose callers have no way to give a value with each ID.
pub fn refuse_call_field(layout: &Layout, command: &str) -> Result<()> {
    layout.call_field().map_or(Ok(()), |field| {
        Err(misconfigured(format!(
            "uniflake {command} cannot fill the layout's field {}, which needs a value for each \
             ID; write it as {} to make it part of the node, or draw IDs with next_id_for in a \
             library",
            field.name,
            field.plain_name()
        )))
    })
}
