//! Short texts that people type, and that are kept and shown to others.

use crate::{ErrorKind, Result};

/// In characters. A reason is stored for each item that it is given for, and for ever.
pub const LONGEST_REMARK: usize = 2000;

/// The reason that someone gave, unless it is blank.
pub fn given_reason(typed: &Option<String>) -> Result<Option<&str>> {
    check_remark("reason", typed)?;
    Ok(typed.as_deref().filter(|reason| !reason.trim().is_empty()))
}

/// Refuses one that is too long. `what` names it in the error.
pub fn check_remark(what: &str, typed: &Option<String>) -> Result<()> {
    let text = typed.as_deref().unwrap_or_default();
    if text.chars().nth(LONGEST_REMARK).is_some() {
        let message =
            format!("the {what} is over {LONGEST_REMARK} characters; nothing was changed");
        let hint = "Shorten it, or link to the details";
        return Err(ErrorKind::Invalid.error(message).hint(hint));
    }
    Ok(())
}

/// `was yanked: it calls home`, or only `was yanked`.
pub fn with_reason(what: &str, reason: Option<&str>) -> String {
    match reason {
        Some(reason) => format!("{what}: {reason}"),
        None => what.into(),
    }
}
