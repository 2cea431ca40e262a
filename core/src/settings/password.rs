//! Noticing a password in text, so that it is neither shown nor passed on.
//!
//! This must hold for a malformed URL too, so it goes by the text alone.

/// Whether any URL in `text` may have a password, in its login or as an option.
pub fn has_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let url = rest.lines().next().unwrap_or_default();
        has_password_option(url)
            || url.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'))
    })
}

/// Whether a part of a URL holds a password that was meant as an option.
pub(crate) fn has_password_option(part: &str) -> bool {
    // An option's name may be percent-encoded, and its case, `-` and `_` do not matter.
    let decoded = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    let plain = decoded.to_ascii_lowercase().replace(['-', '_'], "");
    ["password=", "passwd=", "pass=", "pwd="].iter().any(|name| plain.contains(name))
}
