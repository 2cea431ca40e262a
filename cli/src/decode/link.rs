//! Links that hold an ID, and tell its layout.

use uniflake::internal::quoted;
use uniflake::{Layout, Result, parse_id};
use url::Url;

use crate::failure::invalid;
use crate::input::is_digits;

pub struct Links {
    twitter: Layout,
    discord: Layout,
}

impl Links {
    pub fn new() -> Result<Self> {
        Ok(Self { twitter: "twitter".parse()?, discord: "discord".parse()? })
    }

    /// The ID of the tweet or Discord message. `None` if the text is no link at all.
    pub fn read(&self, text: &str) -> Option<Result<(u64, &Layout)>> {
        if !text.contains('/') || text.contains(char::is_whitespace) {
            return None;
        }
        // A browser's address bar leaves the scheme out.
        let has_scheme = text.starts_with("http://") || text.starts_with("https://");
        let url =
            Url::parse(&if has_scheme { text.into() } else { format!("https://{text}") }).ok()?;
        let host = url.host_str()?;
        let is_at = |sites: [&str; 2]| {
            let mut rests = sites.into_iter().filter_map(|site| host.strip_suffix(site));
            rests.any(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let path: Vec<&str> = url.path_segments()?.filter(|part| !part.is_empty()).collect();
        let found = if is_at(["twitter.com", "x.com"]) {
            let is_status =
                |it: &&[&str]| matches!(it[0], "status" | "statuses") && is_digits(it[1]);
            path.windows(2).find(is_status).map(|pair| (pair[1], &self.twitter))
        } else if is_at(["discord.com", "discordapp.com"]) {
            match path[..] {
                ["channels", _server, _channel, message] => Some((message, &self.discord)),
                _ => None,
            }
        } else if has_scheme {
            None
        } else {
            return None;
        };
        Some(match found {
            Some((id, layout)) => parse_id(id).map(|id| (id, layout)),
            // The rest of a link may hold a password or a token.
            None => Err(invalid(format!(
                "the link to {} is not that of a tweet or a Discord message",
                quoted(host)
            ))),
        })
    }
}
