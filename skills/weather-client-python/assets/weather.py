import json
import os
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

BASE_URL = "http://127.0.0.1:18787"


class WeatherError(Exception):
    pass


def request(path, **query):
    key = os.environ.get("WEATHER_API_KEY")
    if not key:
        raise WeatherError("WEATHER_API_KEY is not set")
    call = Request(f"{BASE_URL}{path}?{urlencode(query)}", headers={"x-api-key": key})
    try:
        with urlopen(call, timeout=30) as response:
            return json.load(response)
    except HTTPError as error:
        with error:
            raise WeatherError(f"The weather service answered {error.code}: {error.read().decode()}") from None


def current_weather(city):
    now = request("/v1/current", city=city)
    return {
        "city": now["city"],
        "country": now["country"],
        "celsius": now["temperature_c"],
        "conditions": now["conditions"],
    }
