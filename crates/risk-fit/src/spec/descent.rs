//! The settings of the descent solvers.

use risk_optim::steppers::Sampling;
use risk_optim::{Descent, Duration, Method, Trace};

use super::error::SettingError;
use super::options::Options;
use super::values::{BELOW_ONE, NOT_NEGATIVE, POSITIVE};

const STOCHASTIC: &[Method] = &[Method::Sgd, Method::Adam, Method::AdamW];

/// The methods that each setting is for.
const USERS: &[(&str, &[Method])] = &[
    ("step_size", Method::ALL),
    ("steps", Method::ALL),
    ("trace", Method::ALL),
    ("momentum", &[Method::Momentum, Method::Nesterov]),
    ("batch_size", STOCHASTIC),
    ("sampling", STOCHASTIC),
    ("decay", STOCHASTIC),
    ("epochs", STOCHASTIC),
    ("seed", STOCHASTIC),
    ("average", &[Method::Sgd]),
    ("weight_decay", &[Method::AdamW]),
];

/// The descent that is asked for, or `None` for the exact solver. Unless it `is_run`, it has no length.
pub(super) fn read(options: &mut Options, is_run: bool) -> Result<Option<Descent>, SettingError> {
    let mut solvers = vec![("auto", None)];
    solvers.extend(Method::ALL.iter().map(|&method| (method.name(), Some(method))));
    let default = if is_run { None } else { Some(Method::GradientDescent) };
    let method = options.choice("solver", &solvers)?.unwrap_or(default);
    SettingError::refuse_if(
        !is_run && method.is_none(),
        "solver",
        "must name a descent method: auto takes no steps to judge",
    )?;
    refuse_misplaced(options, method)?;

    let usual = Descent::new(method.unwrap_or_default());
    let samplings = [("fresh", Sampling::Fresh), ("reshuffled", Sampling::Reshuffled)];
    let mut descent = Descent {
        step_size: options.number("step_size", POSITIVE)?,
        momentum: options.number("momentum", BELOW_ONE)?,
        batch_size: options.size("batch_size", 1)?.unwrap_or(usual.batch_size),
        sampling: options.choice("sampling", &samplings)?.unwrap_or(usual.sampling),
        decay: options.switch("decay", false)?,
        weight_decay: options.number("weight_decay", NOT_NEGATIVE)?.unwrap_or(usual.weight_decay),
        ..usual
    };
    if is_run {
        descent.duration = match (options.size("steps", 0)?, options.size("epochs", 0)?) {
            (Some(_), Some(_)) => {
                return Err(SettingError::conflict("epochs", "cannot be used with `steps`"));
            }
            (Some(steps), None) => Duration::Steps(steps),
            (None, Some(epochs)) => Duration::Epochs(epochs),
            (None, None) => Duration::Automatic,
        };
        descent.average = options.switch("average", false)?;
        if options.switch("trace", false)? {
            descent.trace = Trace::Full;
        }
    }
    Ok(method.map(|_| descent))
}

fn refuse_misplaced(options: &Options, method: Option<Method>) -> Result<(), SettingError> {
    for &(setting, users) in USERS {
        if options.has(setting) && method.is_none_or(|method| !users.contains(&method)) {
            let names: Vec<&str> = users.iter().map(|user| user.name()).collect();
            let chosen = method.map_or("auto", Method::name);
            let reason =
                format!("does not apply to `solver={chosen}`; it is for {}", names.join(", "));
            return Err(SettingError::conflict(setting, &reason));
        }
    }
    Ok(())
}
