"""Simulators, each with the same loop in Python."""

SIMULATORS = {
    "a dice game": ("""
fn play() {
  var square = 1; var turns = 0
  while square < 100 {
    roll ~ DiscreteUniform(1, 6)
    turns = turns + 1
    if square + roll <= 100 { square = square + roll }
  }
  return turns
}
set draws = 100000; turns ~ play(); query E(turns)
""", """
from random import randint
def play():
    square, turns = 1, 0
    while square < 100:
        roll = randint(1, 6)
        turns += 1
        if square + roll <= 100:
            square += roll
    return turns
print(sum(play() for _ in range(100000)) / 100000)
"""),
    "a simulator that draws vectors": ("""
fn days() {
  var n = 0
  while true {
    n = n + 1
    x[1..10] ~ Normal(0, 1)
    if max(x) > 2.5 or sum(x) > 8 { return n }
  }
}
set draws = 100000; n ~ days(); query E(n)
""", """
from random import gauss
def days():
    n = 0
    while True:
        n += 1
        x = [gauss(0, 1) for _ in range(10)]
        if max(x) > 2.5 or sum(x) > 8:
            return n
print(sum(days() for _ in range(100000)) / 100000)
"""),
    "the comparisons of a quicksort": ("""
fn cost(n) {
  if n <= 1 { return 0 }
  pivot ~ DiscreteUniform(1, n)
  below ~ cost(pivot - 1)
  above ~ cost(n - pivot)
  return n - 1 + below + above
}
set draws = 100000; n ~ cost(60); query E(n)
""", """
from random import randint
def cost(n):
    if n <= 1:
        return 0
    pivot = randint(1, n)
    return n - 1 + cost(pivot - 1) + cost(n - pivot)
print(sum(cost(60) for _ in range(100000)) / 100000)
"""),
    "a simulator that does little but call itself": ("""
fn size(depth) {
  splits ~ Bernoulli(0.45)
  if splits == 0 or depth == 30 { return 1 }
  left ~ size(depth + 1)
  right ~ size(depth + 1)
  return 1 + left + right
}
set draws = 1000000; n ~ size(0); query E(n)
""", """
from random import random
def size(depth):
    if random() >= 0.45 or depth == 30:
        return 1
    return 1 + size(depth + 1) + size(depth + 1)
print(sum(size(0) for _ in range(1000000)) / 1000000)
"""),
}
