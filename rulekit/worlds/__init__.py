"""Simulators and adapters. They share nothing with the evaluator, so each checks the other."""
