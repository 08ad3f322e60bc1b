"""Builds documents at the bottom of 50 to 250 Python frames. Run: python3 deep.py"""


def render(number: int) -> str:
    return "".join([f"<li>{number} {i}</li>" for i in range(40)])


def layer(depth: int, number: int) -> list[str]:
    return layer(depth - 1, number) if depth else [render(number + i) for i in range(5)]


pages: list[list[str]] = [[]] * 100
for number in range(5000):
    pages[number % 100] = layer(50 + number % 200, number)
print(len(pages))
