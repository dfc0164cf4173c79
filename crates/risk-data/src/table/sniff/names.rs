//! What a column's name says that it holds: an ID, a code or a time.

const ROW_NAMES: &str =
    "index idx row rowindex rowname rownames rowno rownum rownumber indexlevel0";

/// Each of these is an ID by itself.
const PEOPLE: &str = "client customer employee household member participant passenger patient person \
    respondent student subject user";

/// So is each of these.
const IDS: &str = "email guid mrn pid ssn uid username uuid";

/// Each of these is a code by itself.
const PLACES_AND_GOODS: &str = "branch county dealer department dept district outlet product region \
    shop store supplier vendor warehouse";

/// These may be quantities by themselves, but not before "id" or "no".
const THINGS: &str = "account case item movie object order policy record row sample school session";

/// A name that ends in one of these is a code's.
const CODES: &str =
    "cd code cep fips mcc naics pincode plz postal postalcode postcode sku zip zip5 zipcode";

const NUMBER_SIGNS: &str = "key nbr no nr num number";

/// After one of these, a word only qualifies an amount, as in `revenue_per_day` and `lines_of_code`.
const PREPOSITIONS: &str = "by in of per to";

const DATES: &str = "date dates datetime birthdate dob day timestamp datum dátum fecha 日付 日期";
const AMOUNTS: &str =
    "amount balance cost count income price profit revenue sales spend total value volume";
const TIMES: &str = "created dt epoch modified t time ts unix unixtime updated utc";
const DURATIONS: &str = "cpu duration elapsed latency response run spent total wait";
const PERIODS: &str = "date day month period quarter time wave week year";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The words of `name` in lower case, however they are joined: `store_no`, `Store No.` or `StoreNo`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for next in name.chars() {
        if next.is_uppercase() && (last.is_lowercase() || last.is_numeric()) {
            spaced.push(' ');
        }
        spaced.extend(next.to_lowercase());
        last = next;
    }
    let words = spaced.split(|next: char| !next.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(String::from).collect()
}

/// Whether a word of `name` is in `list`, and does not follow a preposition.
fn mentions(name: &str, list: &str) -> bool {
    let words = words_of(name);
    (0..words.len()).any(|at| {
        let is_qualifier = at > 0 && is_among(PREPOSITIONS, &words[at - 1]);
        is_among(list, words[at].trim_end_matches(char::is_numeric)) && !is_qualifier
    })
}

/// Whether `name` is a word of `list` with a sign of a number after it, as `store_no` is.
fn numbers_one_of(name: &str, list: &str) -> bool {
    let joined = words_of(name).concat();
    let mut stems = NUMBER_SIGNS.split(' ').filter_map(|sign| joined.strip_suffix(sign));
    stems.any(|stem| is_among(list, stem))
}

/// Whether `name` says that its values only identify rows, people or things.
pub(crate) fn is_id_name(name: &str) -> bool {
    let owned = words_of(name);
    let words: Vec<&str> = owned.iter().map(String::as_str).collect();
    let joined = words.concat();
    // "Paid" and "acid" show why there are lists.
    let is_identified =
        |stem: &str| [PEOPLE, PLACES_AND_GOODS, THINGS].iter().any(|list| is_among(list, stem));
    matches!(words[..], ["id", ..] | [.., "id"] | ["unnamed", "0", ..])
        || is_among(ROW_NAMES, &joined)
        || joined.strip_suffix("id").is_some_and(is_identified)
        || is_among(PEOPLE, &joined)
        || is_among(IDS, &joined)
        || ["name", "code"]
            .iter()
            .filter_map(|end| joined.strip_suffix(end))
            .any(|stem| is_among(PEOPLE, stem))
        || numbers_one_of(name, PEOPLE)
        || numbers_one_of(name, THINGS)
}

/// Whether `name` says that its whole numbers are no quantities: those of an ID, or codes such as postcodes.
pub(crate) fn is_code_name(name: &str) -> bool {
    let words = words_of(name);
    let ends_in_code = match &words[..] {
        [.., before, _] if is_among(PREPOSITIONS, before) => false,
        [.., last] => is_among(CODES, last),
        [] => false,
    };
    ends_in_code
        || is_id_name(name)
        || is_among(PLACES_AND_GOODS, &words.concat())
        || is_among(CODES, &words.concat())
        || numbers_one_of(name, PLACES_AND_GOODS)
}

/// Whether `name` says that it holds dates.
pub(crate) fn is_date_name(name: &str) -> bool {
    let words = words_of(name);
    // `sales_date` is a date, but `day_sales` and `balance_at_date` are amounts.
    let is_amount = match &words[..] {
        [first, ..] if first == "date" => false,
        [.., before, last] if last != "day" && is_among(DATES, last) && before != "at" => false,
        _ => mentions(name, AMOUNTS),
    };
    mentions(name, DATES) && !is_amount
}

/// Whether `name` may be that of moments, though it does not say date.
pub(crate) fn is_time_name(name: &str) -> bool {
    let ends_in_at = words_of(name).last().is_some_and(|last| last == "at");
    (ends_in_at || mentions(name, TIMES)) && !mentions(name, DURATIONS)
}

/// Whether `name` is that of a number that counts time, as a year does.
pub(crate) fn is_period_name(name: &str) -> bool {
    is_among(PERIODS, &words_of(name).concat())
}
