"""What flows: sand, snow, slime, liquid and melting wax, as particles on one grid that stays in the world."""
