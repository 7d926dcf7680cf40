"""The colours of every figure."""

INK = "#1c2733"
MUTED = "#5d6b7a"
GRID = "#e3e8ee"
EARTH = "#cbb994"

# Told apart by readers with any common colour blindness (Okabe and Ito).
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
AMBER = "#e69f00"
SKY = "#56b4e9"
GREY = "#444444"
COLOURS = (BLUE, RED, GREEN, PURPLE, AMBER, SKY, GREY)
