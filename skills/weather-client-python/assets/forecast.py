from weather import request


def forecast(city, days=3):
    return [
        {"day": day["day"], "low": day["low_c"], "high": day["high_c"], "conditions": day["conditions"]}
        for day in request("/v1/forecast", city=city, days=days)["days"]
    ]
