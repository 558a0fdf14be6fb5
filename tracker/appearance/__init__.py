"""What has been learned of how a target looks: filters, colours, and the sketches of who is who."""
