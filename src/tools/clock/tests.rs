use super::*;

fn answer_at(now: &str, question: &str, is_follow_up: bool) -> Option<String> {
    let context = Context { question: question.into(), is_follow_up, now: now.parse().unwrap(), ..Context::default() };
    Some(recognise(&context)?.result?.text)
}

fn answer(question: &str, is_follow_up: bool) -> Option<String> {
    answer_at("2026-12-31T15:20:45[UTC]", question, is_follow_up)
}

#[test]
fn the_clock_answers_for_the_present_and_the_days_beside_it() {
    for (question, expected) in [
        ("Is it past noon yet?", "It is 15:20 on Thursday, 31 December 2026 (UTC)."),
        ("What is today's date?", "It is 15:20 on Thursday, 31 December 2026 (UTC)."),
        ("What is tomorrow's date?", "Tomorrow is Friday, 1 January 2027."),
        ("Check tomorrow's date", "Tomorrow is Friday, 1 January 2027."),
        ("What day was it yesterday?", "Yesterday was Wednesday, 30 December 2026."),
        ("Какое завтра число?", "Завтра пятница, 1 января 2027 года."),
        ("What time is it in Tokyo?", "Asia/Tokyo: It is 00:20 on Friday, 1 January 2027 (JST)."),
        (
            "What time is it in Little Rock?",
            "No time zone is named Little Rock. Ask for a large city in the same zone.",
        ),
        ("The time in São Paulo?", "America/Sao_Paulo: It is 12:20 on Thursday, 31 December 2026 (-03)."),
        ("Который час в Нью-Йорке?", "America/New_York: Сейчас 10:20, четверг, 31 декабря 2026 года (EST)."),
    ] {
        assert_eq!(answer(question, true).as_deref(), Some(expected));
    }
    for question in ["Morning!", "Is it on Monday?", "Is it in the evening?", "Do I have a date tomorrow?"] {
        assert_eq!(answer(question, true), None, "{question}");
    }
}

#[test]
fn the_calendar_reckons_and_names_its_dates() {
    for (question, expected) in [
        ("How many days until 1 March?", "From 31 December 2026 to 1 March 2027 is 60 days."),
        ("How long until 29 February?", "From 31 December 2026 to 29 February 2028 is 425 days."),
        ("How many weeks since Halloween?", "From 31 October 2026 to 31 December 2026 is 8 weeks 5 days."),
        ("How many days between March 3rd and 2022-08-17?", "From 3 March 2022 to 17 August 2022 is 167 days."),
        ("How many days are left in this year?", "From 31 December 2026 to 31 December 2026 is 0 days."),
        ("Сколько дней осталось до 21 января?", "С 31 декабря 2026 года до 21 января 2027 года: 21 день."),
        ("What day of the week was 12 April 1961?", "That is Wednesday, 12 April 1961."),
        ("What day was 14 October 1066?", "That is Sunday, 14 October 1066, in the Gregorian calendar."),
        ("What day was 7/20/1969?", "That is Sunday, 20 July 1969."),
        ("What day is Christmas next year?", "That is Saturday, 25 December 2027."),
        ("What day did Christmas fall on?", "That is Friday, 25 December 2026."),
        ("Какой день недели был 9 мая 1945 года?", "Это среда, 9 мая 1945 года."),
        ("What is the date next Thursday?", "That is Thursday, 7 January 2027."),
        ("What date will it be in two months?", "That is Sunday, 28 February 2027."),
        ("Какое число было неделю назад?", "Это четверг, 24 декабря 2026 года."),
        ("What is 90 days before 1 June 2027?", "That is Wednesday, 3 March 2027."),
        ("What time will it be in 8 hours and 45 minutes?", "That is 00:05 on Friday, 1 January 2027."),
        ("What is 11:30 p.m. plus an hour?", "That is 00:30."),
        ("What is 17:45 minus 9:20?", "From 09:20 to 17:45 is 8 hours 25 minutes."),
        ("How many minutes until 4pm?", "From 15:20 to 16:00 is 40 minutes."),
        ("How long from 22:00 to 6:30?", "From 22:00 to 06:30 is 8 hours 30 minutes."),
        (
            "I was born on 14.02.1990. How old am I?",
            "From 14 February 1990 to 31 December 2026 is 36 years 10 months 17 days.",
        ),
        ("Is 15 March a Monday?", "That is Monday, 15 March 2027."),
        ("How long ago was 9 November 1989?", "From 9 November 1989 to 31 December 2026 is 37 years 1 month 22 days."),
        ("Сколько дней в феврале 2028 года?", "02.2028: 29 дней."),
        ("Is 2100 a leap year?", "2100 is not a leap year: 365 days."),
        ("How many days are in February 2028?", "February 2028 has 29 days."),
        ("What week of the year is it?", "31 December 2026 is in week 53 (ISO 8601)."),
    ] {
        assert_eq!(answer(question, false).as_deref(), Some(expected), "{question}");
    }
}

#[test]
fn hours_from_now_allow_for_summer_time() {
    let answer = |question| answer_at("2027-03-28T00:30[Europe/Berlin]", question, false).unwrap();
    assert_eq!(answer("What time is it in 3 hours?"), "That is 04:30 on Sunday, 28 March 2027.");
    assert_eq!(answer("How long until 6 am?"), "From 00:30 to 06:00 is 4 hours 30 minutes.");
    assert_eq!(answer("How long from 1:00 to 6:00?"), "From 01:00 to 06:00 is 5 hours.");
}

#[test]
fn the_calendar_guesses_no_date_and_takes_no_other_question() {
    for question in ["What day was 03/04/2021?", "How many days until 30 February?"] {
        assert!(answer(question, false).unwrap().contains("is no date, or may be either of two"), "{question}");
    }
    for question in [
        "How many days until my exam on 1 March?",
        "How many working days until 1 March?",
        "What happened on 12 April 1961?",
        "What was on 12 April 1961?",
        "What was a week ago?",
        "What week was it?",
        "How many hours are in 3 days?",
        "What date is it in 99999999 years?",
        "What date is it in 2.5 days?",
        "What date is 3 days and 2 days from now?",
        "When was the year in Rome?",
        "What time is dinner in London?",
    ] {
        assert_eq!(answer(question, false), None, "{question}");
    }
}
